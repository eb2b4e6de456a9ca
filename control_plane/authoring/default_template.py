"""The template that is used unless another is chosen."""

from control_plane.authoring.models import Template

# Each verifier that it allows, with the `value` of its reference.
_VERIFIERS = {
    "quantity": "a number, with `unit` and `tolerance` beside it. The best choice for one result with a unit",
    "numerical_range": "a number without a unit, with `tolerance` beside it",
    "exact_match": "a word or formula that the answer must hold",
    "contains_all": '{"tokens": [words that the answer must all hold]}',
    "artifact_exists": "a file name",
    "text_file_contains_all": '{"filename", "tokens": [...]}',
    "text_file_regex": '{"filename", "pattern"}',
    "text_file_numeric_range": '{"filename", "checks": [{"key", "expected", "tolerance"}]}',
    "answer_json_numeric": '{"filename", "checks": [{"key", "expected", "tolerance"}]}',
    "struct_file_parsable": '{"filename"}',
    "struct_file_formula": '{"filename", "formula"}',
    "struct_file_atom_count": '{"filename", "expected", "tolerance"}',
    "struct_file_cell_param": '{"filename", "param": "a", "expected", "tolerance"}',
    "struct_file_bond_length": '{"filename", "element_a", "element_b", "cutoff_A", "expected", "tolerance"}',
    "struct_file_coordination": '{"filename", "center_element", "cutoff_A", "expected", "tolerance"}',
    "struct_file_space_group": '{"filename", "expected_number"}',
    "struct_file_min_interatomic_distance": '{"filename", "min_distance_A"}',
    "llm_binary_judge": "what a right answer says. It costs a model call each time, so use it only where no other fits",
}
_PROMPT = """\
Turn the record of an agent's work into one benchmark question that another agent can solve from scratch.

- The prompt stands alone. It gives the task, every condition that the result depends on, and the unit, precision and
  file names to deliver. It names an input as `inputs/NAME`, and never mentions the record.
- Neither the prompt nor the intent holds the result, or a step that makes the work trivial.
- Take each expected value from a tool's result or the final answer. Invent none.
- A tolerance admits other sound methods and rounding, and refuses a mistake: usually 1 to 5% of the value.
- Check the outcome, and not the route that this agent took. Write one to five criteria.
- A weight is what failing costs, out of 1. The weights of the criteria on the result add up to 1 or more.
- The id is a few words in snake_case. Each reference's `key` is the `id` of its criterion.

The verifiers, and the value of the reference for each:
"""

DEFAULT_TEMPLATE = Template(
    name="Default",
    template_version="1",
    purpose="A question whose result a program can check.",
    system_prompt=_PROMPT + "\n".join(f"- {name}: {value}" for name, value in _VERIFIERS.items()),
    executable_verify_types=list(_VERIFIERS),
)
