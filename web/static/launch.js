import { busyWith, call, linesOf } from "./api.js";
import { requestOf } from "./launch_request.js";
import { selection } from "./selection.js";

const CAMPAIGNS = "/api/evaluations/campaigns";
const form = document.querySelector("#launch");
const { agent, question_ids: ids, repeats, cancel } = form.elements;

function refresh() {
  const { kind } = agent.selectedOptions[0].dataset;
  const hosted = ["adk_folder", "cmd"].includes(kind);
  const shown = {
    "with-model": hosted || kind === "adk",
    "with-instruction": kind === "adk",
    "own-agent": agent.value.endsWith(":"),
    "own-folder": kind === "cmd",
    "own-python": hosted,
    "model-replaced": hosted,
    "not-isolated": kind === "remote",
  };
  for (const [id, show] of Object.entries(shown)) {
    const part = document.getElementById(id);
    if (part) part.disabled = part.hidden = !show;
  }
  const attempts = new Set(linesOf(ids)).size * (repeats.valueAsNumber || 1);
  document.querySelector("#count").textContent = `${attempts.toLocaleString("en")} attempt${attempts === 1 ? "" : "s"}.`;
}

// In two steps, so that the start can be cancelled. A campaign that cannot start is not kept.
async function launch() {
  const { campaign_id: id } = await call("POST", CAMPAIGNS, requestOf(form));
  const open = () => location.assign(`/campaigns/${id}`);
  cancel.onclick = () => busyWith(cancel, () => call("POST", `${CAMPAIGNS}/${id}/cancel`).then(open));
  cancel.hidden = false;
  try {
    await call("POST", `${CAMPAIGNS}/${id}/start`);
    open();
  } catch (error) {
    cancel.hidden = true;
    // Only a refusal shows that it did not start. After a lost connection, it may be running.
    if (error.refused) await call("DELETE", `${CAMPAIGNS}/${id}`).catch(() => {});
    throw error;
  }
}

ids.value ||= [...selection].join("\n");
refresh();
form.addEventListener("input", refresh);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  busyWith(form, launch);
});
