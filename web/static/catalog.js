import { busyWith, call } from "./api.js";
import { keepSelection, selection } from "./selection.js";

const $ = (selector) => document.querySelector(selector);
const boxes = [...document.querySelectorAll("input[name=question]")];

function choose(ids, chosen = true) {
  for (const id of ids) chosen ? selection.add(id) : selection.delete(id);
  keepSelection();
  for (const box of boxes) box.checked = selection.has(box.value);
  const here = boxes.filter((box) => box.checked).length;
  if (boxes.length) Object.assign($("#select-page"), { checked: here === boxes.length, indeterminate: here % boxes.length > 0 });
  $("#selected").textContent = `${selection.size.toLocaleString("en")} selected`;
  $("[name=question_ids]").value = [...selection].join("\n");
  for (const button of document.querySelectorAll("[data-needs-selection]")) button.disabled = !selection.size;
}

function load(setId) {
  return busyWith($(".selection"), async () => {
    const { question_ids } = await call("GET", `/api/evaluations/question-sets/${encodeURIComponent(setId)}`);
    selection.clear();
    choose(question_ids);
  });
}

for (const box of boxes) box.onchange = () => choose([box.value], box.checked);
$("#select-page")?.addEventListener("change", ({ target }) => choose(boxes.map((box) => box.value), target.checked));
$("#select-matches")?.addEventListener("click", ({ target }) =>
  busyWith(target, async () => choose((await call("GET", `/api/evaluations/catalog/ids${location.search}`)).question_ids)),
);
$("#load-set")?.addEventListener("change", ({ target }) => target.value && load(target.value));
$("#clear").onclick = () => choose([...selection], false);
$("#launch").onclick = () => location.assign("/launch");

choose([]);
const url = new URL(location);
if (url.searchParams.has("set")) {
  load(url.searchParams.get("set"));
  // Or a reload would undo what is chosen from now on.
  url.searchParams.delete("set");
  history.replaceState(null, "", url);
}
