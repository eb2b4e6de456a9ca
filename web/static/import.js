// The Import page. The server keeps nothing, so the file goes with every request.

import { busyWith, call, element, send, showOutcome, valuesOf } from "./api.js";

const ROLES = ["question", "answer", "id", "context", "recorded"];
const form = document.querySelector("#import");
const field = (name) => form.elements.namedItem(name);
const part = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const notice = (tone, ...children) =>
  Object.assign(element("p", `notice ${tone} prose`, ...children), { role: tone === "bad" ? "alert" : "status" });
const link = (href, text) => Object.assign(element("a", "", text), { href });
const row = (tag, cells) => element("tr", "", ...cells.map((text) => element(tag, text.includes("\n") ? "prose" : "", text)));

// Only what the user chose. The server guesses the rest.
let columns = {};
let latest = 0;

function upload() {
  const [file] = field("file").files;
  const limit = Number(form.dataset.maxBytes);
  if (file.size > limit) throw new Error(`The file is over the limit of ${limit / 2 ** 20} MiB. Split it.`);
  const settings = Object.entries(valuesOf(form)).filter(([name]) => ![...ROLES, "choices", "file"].includes(name));
  const body = new FormData();
  body.append("options", JSON.stringify({ ...Object.fromEntries(settings), columns }));
  body.append("file", file);
  return body;
}

function offer(select, names, chosen, none) {
  const options = names.map((name) => new Option(name, name, false, chosen.includes(name)));
  select.replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
}

function show(report) {
  const names = report.available_columns;
  for (const role of ROLES) offer(field(role), names, [report.columns[role]], "None");
  const box = (value) => Object.assign(element("input", ""), { type: "checkbox", name: "choices", value });
  const boxes = () => [...part("choices").querySelectorAll("input")];
  // Boxes that stay keep the keyboard's focus.
  if (JSON.stringify(boxes().map((one) => one.value)) !== JSON.stringify(names)) {
    part("choices").replaceChildren(...names.map((name) => element("label", "", box(name), ` ${name}`)));
  }
  for (const one of boxes()) one.checked = report.columns.choices?.includes(one.value);
  offer(field("sheet"), report.sheets, [field("sheet").value], "Guessed");
  field("name").placeholder = report.name;
  const kinds = Object.entries(report.verifiers).map(([kind, count]) => `${count.toLocaleString("en")} ${kind}`);
  part("summary").textContent = `${counted(report.questions, "question")} from ${counted(report.rows, "row")}: ${kinds.join(", ")}.`;
  const notes = [
    report.needs_judge && "Running it needs a judge.",
    report.recorded_answers && `Adding it to the catalog also grades ${counted(report.recorded_answers, "recorded answer")}.`,
    ...report.notes,
    report.skipped.length && `Skipped: ${report.skipped.map(({ place, reason }) => `${place} ${reason}`).join(", ")}.`,
  ];
  part("notes").replaceChildren(...notes.filter(Boolean).map((note) => element("li", "", note)));
  const samples = report.samples.map((one) => row("td", [one.place, one.prompt.trim(), one.expected, one.verifier]));
  part("samples").querySelector("tbody").replaceChildren(...samples);
  part("rows").querySelector("thead").replaceChildren(row("th", names));
  part("rows").querySelector("tbody").replaceChildren(...report.first_rows.map((cells) => row("td", cells)));
  part("rows").hidden = !report.rows;
  part("ready").hidden = part("samples").hidden = Boolean(report.problem);
  showOutcome(form, ...(report.problem ? [notice("bad", report.problem)] : []));
}

async function preview() {
  const turn = ++latest;
  const chosen = field("file").files.length > 0;
  part("mapping").hidden = !chosen;
  try {
    const report = chosen && (await call("POST", "/api/datasets/preview", upload()));
    if (turn !== latest) return;
    if (report) return show(report);
    showOutcome(form);
  } catch (error) {
    if (turn !== latest) return;
    showOutcome(form, notice("bad", error.message));
  }
  part("ready").hidden = part("samples").hidden = part("rows").hidden = true;
}

form.addEventListener("submit", (event) => event.preventDefault());

form.addEventListener("change", ({ target }) => {
  if (target.name === "file") field("sheet").value = field("header_row").value = "";
  if (["file", "sheet", "header_row"].includes(target.name)) columns = {};
  if (ROLES.includes(target.name)) columns[target.name] = target.value;
  if (target.name === "choices") columns.choices = new FormData(form).getAll("choices");
  preview();
});

part("publish").onclick = () =>
  busyWith(form, async () => {
    const done = await call("POST", "/api/datasets/publish", upload());
    const catalog = link(`/catalog?${new URLSearchParams({ tags: done.tag })}`, "See them in the catalog");
    const outcome = [notice("good", `Added ${counted(done.questions, "question")} to your bank ${done.bank_id}. `, catalog)];
    if (done.campaign_id) outcome.push(notice("good", link(`/campaigns/${done.campaign_id}`, "See the grades of the recorded answers")));
    if (done.campaign_error) outcome.push(notice("bad", `The recorded answers are not graded. ${done.campaign_error} Then add the file again.`));
    showOutcome(form, ...outcome);
  });

part("download").onclick = () =>
  busyWith(form, async () => {
    const response = await send("POST", "/api/datasets/download", upload());
    const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const url = URL.createObjectURL(await response.blob());
    Object.assign(link(url, ""), { download: name }).click();
    setTimeout(() => URL.revokeObjectURL(url), 60_000);
  });
