// Uploads documents, follows a batch while a model works on it, and reviews its drafts in bulk.

import { busyWith, call, element, showOutcome, valuesOf } from "./api.js";
import { confirmed } from "./forms.js";

const BATCHES = "/api/document-batches";
const [upload, review, criteria, progress] = ["upload", "review", "criteria", "progress"].map((id) => document.getElementById(id));
const api = `${BATCHES}/${location.pathname.split("/")[2]}`;
const boxes = [...document.querySelectorAll("[data-draft]")];

function onSubmit(form, work) {
  form?.addEventListener("submit", (event) => {
    event.preventDefault();
    busyWith(form, () => work(event.submitter));
  });
}

function chosen() {
  const ticked = boxes.filter((box) => box.checked);
  if (!ticked.length) throw new Error("Tick at least one draft.");
  return ticked;
}

onSubmit(upload, async () => {
  const body = new FormData();
  const files = [...upload.querySelector("[type=file]").files];
  if (new Set(files.map(({ name }) => name)).size < files.length) throw new Error("Two files have the same name. Rename one.");
  body.set("options", JSON.stringify(valuesOf(upload)));
  for (const file of files) body.append("files", file);
  const { calls, max_calls, max_cost_usd, notes } = await call("POST", `${BATCHES}/plan`, body);
  const cap = max_cost_usd ? [`It stops once $${max_cost_usd} is spent.`] : [];
  const plan = element("p", "notice idle prose", [`This takes ${calls} to ${max_calls} model calls.`, ...cap, ...notes].join("\n"));
  const start = Object.assign(element("button", "primary", "Write drafts"), { type: "button" });
  start.onclick = () => busyWith(upload, async () => location.assign(`/documents/${(await call("POST", BATCHES, body)).id}`));
  showOutcome(upload, element("div", "stack tight", Object.assign(plan, { role: "status" }), element("div", "", start)));
});

// A plan holds only for the form as it was.
upload?.addEventListener("input", () => showOutcome(upload));

onSubmit(review, async (button) => {
  const [ticked, action] = [chosen(), button.value];
  if (!(await confirmed(button))) return;
  const drafts = Object.fromEntries(ticked.map(({ dataset }) => [dataset.draft, dataset.hash]));
  const { done, refused } = await call("POST", `${api}/review`, { ...valuesOf(review), action, drafts });
  const left = ticked.filter(({ dataset }) => dataset.draft in refused);
  const lines = left.map(({ dataset }) => `${dataset.question}: ${refused[dataset.draft]}`);
  sessionStorage.reviewed = JSON.stringify([`${done.length} of ${ticked.length} done.`, ...lines]);
  location.reload();
});

onSubmit(criteria, async () => {
  await call("POST", `${api}/criteria`, { ...valuesOf(criteria), draft_ids: chosen().map(({ dataset }) => dataset.draft) });
  location.reload();
});

document.getElementById("all")?.addEventListener("change", ({ target }) => {
  for (const box of boxes) box.checked = target.checked;
});

if (sessionStorage.reviewed) {
  const lines = JSON.parse(sessionStorage.reviewed);
  sessionStorage.removeItem("reviewed");
  const notice = element("p", `notice prose ${lines.length > 1 ? "warn" : "good"}`, lines.join("\n"));
  if (review) showOutcome(review, Object.assign(notice, { role: "status" }));
}

if (progress) {
  busyWith(progress, async () => {
    let batch;
    while ((batch = await call("GET", `${api}?wait=3`)).status === "running") {
      progress.textContent = `A model is at work: ${batch.drafts.length} of ${batch.wanted} drafts, ${batch.spent.usage.total_tokens.toLocaleString()} tokens so far.`;
    }
    location.reload();
  });
}
