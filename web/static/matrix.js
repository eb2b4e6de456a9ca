import { busyWith, call, valuesOf } from "./api.js";
import { selection } from "./selection.js";

const form = document.querySelector("#matrix");
const instructions = document.querySelector("#instructions");

form.elements.question_ids.value ||= [...selection].join("\n");

document.querySelector("#add-instruction").onclick = () => {
  const field = instructions.firstElementChild.cloneNode();
  Object.assign(field, { value: "", ariaLabel: `Instruction ${instructions.children.length + 1}` });
  instructions.append(field);
  field.focus();
};

form.addEventListener("submit", (event) => {
  event.preventDefault();
  busyWith(form, async () => {
    const matrix = { ...valuesOf(form), instructions: [...instructions.children].map((field) => field.value) };
    for (const axis of ["models", "agents"]) {
      const ticked = [...form.querySelectorAll(`[data-axis=${axis}]:checked`)].map((box) => box.value);
      matrix[axis] = [...ticked, ...(matrix[axis] ?? [])];
    }
    if (!matrix.agents.length) throw new Error("Choose at least one agent.");
    const { name } = await call("POST", "/api/evaluations/experiments", matrix);
    location.assign(`/experiments/${encodeURIComponent(name)}`);
  });
});
