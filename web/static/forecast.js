// Keeps the launch form's forecast in step with its fields.

import { call, element, linesOf } from "./api.js";
import { requestOf } from "./launch_request.js";

const form = document.querySelector("#launch");
const place = document.querySelector("#forecast");
let timer, latest = 0;

async function sentences() {
  if (!linesOf(form.elements.question_ids).length) return ["Choose questions to see a forecast."];
  if (form.querySelector(":invalid")) return ["Complete the form to see a forecast."];
  const { agent, model_name: model } = form.elements;
  const needsModel = ["adk", "adk_folder"].includes(agent.selectedOptions[0].dataset.kind);
  if (needsModel && !model?.value.trim()) return ["Name a model to see a forecast."];
  const reply = await call("POST", "/api/evaluations/forecast", requestOf(form)).catch((error) => ({ summary: [error.message] }));
  return reply.summary;
}

async function refresh() {
  const turn = ++latest;
  const lines = await sentences();
  if (turn === latest) place.replaceChildren(...lines.map((line) => element("p", "", line)));
}

form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(refresh, 400);
});
refresh();
