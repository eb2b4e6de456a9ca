// Forms and buttons with data-api="METHOD URL" call that route. data-then says what follows: one of AFTERWARDS,
// or a path to go to, with {fields} of the reply in it. data-confirm asks first.

import { busyWith, call, element, showOutcome, toast, valuesOf } from "./api.js";
import { localiseTimes } from "./page.js";

const TONES = { ok: "good", warning: "warn", failed: "bad" };

const AFTERWARDS = {
  stay() {},
  reset: (source) => source.reset(),
  reload(source) {
    if (source.matches("form")) sessionStorage.saved = "yes";
    location.reload();
  },
  report(source, { checks }) {
    const lines = checks.map(({ layer, status, detail }) =>
      element("li", "", element("span", `badge ${TONES[status]}`, status), " ", element("strong", "", layer), " ", detail),
    );
    showOutcome(source, Object.assign(element("ul", "checks", ...lines), { ariaLive: "polite" }));
  },
  async token(source, { token }) {
    const warning = element("p", "", "Copy it now. It is not stored, and cannot be shown again.");
    showOutcome(source, element("div", "notice good stack tight", warning, element("code", "select-all", token)));
    source.reset();
    // A reload would lose the token, so only the list is fetched again.
    const page = new DOMParser().parseFromString(await (await fetch(location)).text(), "text/html");
    document.querySelector("#tokens").replaceWith(page.querySelector("#tokens"));
    localiseTimes(document);
  },
};

export function confirmed(source) {
  if (!source.dataset.confirm) return true;
  const dialog = document.querySelector("#confirm");
  dialog.querySelector("p").textContent = source.dataset.confirm;
  dialog.querySelector(".danger").textContent = source.firstChild.textContent;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

async function perform(source, body) {
  if (!(await confirmed(source))) return;
  const [method, url] = source.dataset.api.split(" ");
  const then = source.dataset.then ?? "stay";
  await busyWith(source, async () => {
    const reply = await call(method, url, body);
    if (then in AFTERWARDS) await AFTERWARDS[then](source, reply);
    else location.assign(then.replace(/\{(\w+)\}/g, (_, field) => encodeURIComponent(reply[field])));
  });
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.api) return;
  event.preventDefault();
  perform(form, form.enctype === "multipart/form-data" ? new FormData(form) : valuesOf(form));
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  const button = target.closest("button[data-api]");
  if (button) perform(button, button.dataset.body && JSON.parse(button.dataset.body));
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit-on-change] :is(select, [type=file])")) target.form.requestSubmit();
});

document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey) && target.matches("textarea")) target.form.requestSubmit();
  const menu = key === "Escape" && !target.closest("[popover]") && target.closest(".menu[open]");
  if (menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

if (sessionStorage.saved) {
  sessionStorage.removeItem("saved");
  const shown = toast(element("p", "", "Saved."));
  setTimeout(() => shown.remove(), 3000);
}
