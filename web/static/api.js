// Calls to the REST routes, and how their outcome is shown.

export async function call(method, url, body) {
  return (await send(method, url, body)).json().catch(() => ({}));
}

// The response itself, for a reply that is not JSON.
export async function send(method, url, body) {
  const json = body !== undefined && !(body instanceof FormData);
  const options = { method, body: json ? JSON.stringify(body) : body, headers: json ? { "Content-Type": "application/json" } : {} };
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  if (response.status === 401) throw new Error("You are signed out. Sign in again in another tab, then repeat this.");
  throw Object.assign(new Error(describe(reply.detail) || `The server answered ${response.status}.`), { refused: "detail" in reply });
}

function describe(detail) {
  if (!Array.isArray(detail)) return detail?.message ?? detail;
  const line = ({ loc, msg }) => [loc.slice(1).join(".").replaceAll("_", " "), msg.replace("Value error, ", "")];
  return detail.map((problem) => line(problem).filter(Boolean).join(": ")).join(". ");
}

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// In the form or card that it came from, or else in a corner of the window.
export function showOutcome(source, ...nodes) {
  const home = source.closest("form, [data-reports]");
  if (home?.isConnected && !home.matches("[method=dialog]")) {
    const place = home.querySelector(".outcome") ?? home.appendChild(element("div", "outcome"));
    place.replaceChildren(...nodes);
  } else if (nodes.length) {
    toast(...nodes);
  }
}

export function toast(...nodes) {
  const close = element("button", "quiet slim", "Dismiss");
  const shown = element("div", "card stack tight", ...nodes, close);
  close.onclick = () => shown.remove();
  document.querySelector("#toasts").replaceChildren(shown);
  return shown;
}

// Runs `work` with `source` marked as busy, and shows what it throws.
export async function busyWith(source, work) {
  if (source.ariaBusy) return;
  source.ariaBusy = "true";
  showOutcome(source);
  try {
    await work();
  } catch (error) {
    showOutcome(source, Object.assign(element("p", "notice bad prose", error.message), { role: "alert" }));
  } finally {
    source.ariaBusy = null;
  }
}

// A form's fields as JSON. An empty one is left out, unless `data-empty` says "keep" or "null".
export function valuesOf(form) {
  const values = {};
  for (const field of form.querySelectorAll("[name]:enabled")) {
    const { empty } = field.dataset;
    if (field.type === "checkbox") values[field.name] = field.checked;
    else if (field.value === "" && empty !== "keep") values[field.name] = empty === "null" ? null : undefined;
    else if ("lines" in field.dataset) values[field.name] = linesOf(field);
    else values[field.name] = field.type === "number" ? field.valueAsNumber : field.value;
  }
  return values;
}

export function linesOf(field) {
  return field.value.split("\n").map((line) => line.trim()).filter(Boolean);
}
