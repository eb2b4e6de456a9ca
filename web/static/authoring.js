// The editor of a draft, and the forms that generate one and save a template.

import { busyWith, call, element, showOutcome, valuesOf } from "./api.js";

const PAUSE_MS = 300;

function onSubmit(selector, send) {
  const form = document.querySelector(selector);
  form?.addEventListener("submit", (event) => {
    event.preventDefault();
    busyWith(form, () => send(form));
  });
}

onSubmit("#generate", async (form) => {
  showOutcome(form, element("p", "muted working", "The model is writing"));
  const reply = await call("POST", form.dataset.url, form.enctype === "multipart/form-data" ? new FormData(form) : valuesOf(form));
  if (reply.draft_id) location.assign(`/drafts/${reply.draft_id}`);
  else showOutcome(form, Object.assign(element("p", "notice warn prose", `No question was made. ${reply.reason}`), { role: "alert" }));
});

onSubmit("#template", async (form) => {
  // Fields that the form does not show are kept.
  await call(form.dataset.method, form.dataset.url, { template: { ...JSON.parse(form.dataset.template), ...valuesOf(form) } });
  location.assign("/templates");
});

function startEditor(form) {
  const text = form.querySelector("textarea");
  const gutter = form.querySelector(".gutter");
  const list = form.querySelector("#faults");
  let faults = JSON.parse(list.dataset.faults);
  let timer;

  function drawGutter() {
    const numbers = text.value.split("\n").map((_, index) => {
      const title = faults.filter(({ line }) => line === index + 1).map(({ message }) => message).join("\n");
      return Object.assign(element("div", title ? "faulty" : "", index + 1), { title });
    });
    gutter.replaceChildren(...numbers);
    gutter.scrollTop = text.scrollTop;
  }

  function goTo(line) {
    const lines = text.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, one) => sum + one.length + 1, 0);
    text.focus();
    text.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    text.scrollTop = ((line - 5) * text.scrollHeight) / lines.length;
  }

  function drawFaults() {
    const shown = faults.map(({ line, message }) =>
      Object.assign(element("button", "fault", line ? `Line ${line}: ${message}` : message), { type: "button", onclick: () => goTo(line ?? 1) }),
    );
    list.replaceChildren(...(shown.length ? shown : [element("p", "muted small", "No errors.")]));
    drawGutter();
  }

  async function check() {
    const sent = text.value;
    const reply = await call("POST", form.dataset.check, { question_yaml: sent }).catch(({ message }) => ({ faults: [{ message }] }));
    if (sent !== text.value) return;
    faults = reply.faults;
    drawFaults();
  }

  text.addEventListener("scroll", () => (gutter.scrollTop = text.scrollTop));
  text.addEventListener("input", () => {
    // Everything else acts on the saved draft, and then reloads the page.
    const changed = text.value !== text.defaultValue;
    for (const controls of document.querySelectorAll(".when-saved")) controls.disabled = changed;
    form.querySelector("#unsaved").hidden = !changed;
    drawGutter();
    clearTimeout(timer);
    timer = setTimeout(check, PAUSE_MS);
  });
  window.addEventListener("beforeunload", (event) => {
    if (text.value !== text.defaultValue && !sessionStorage.saved) event.preventDefault();
  });
  drawFaults();
}

const editor = document.querySelector("#editor");
if (editor) startEditor(editor);
