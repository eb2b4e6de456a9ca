// The questions chosen in the catalog. They last across its pages, for as long as the tab does.

export const selection = new Set(JSON.parse(sessionStorage.selection ?? "[]"));

export function keepSelection() {
  sessionStorage.selection = JSON.stringify([...selection]);
}
