"""The `question.yaml` schema."""

from collections import Counter
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from assay_core.paths import relative_path
from assay_core.submission import MAX_USER_TURNS


class TaskType(StrEnum):
    SEARCH_AND_INTERPRETATION = "search_and_interpretation"
    SIMULATION = "simulation"
    MATERIALS_DESIGN_AND_DISCOVERY = "materials_design_and_discovery"
    MATERIAL_CHARACTERIZATION = "material_characterization"
    SYNTHESIS_AND_EXPERIMENT_DESIGN = "synthesis_and_experiment_design"
    END_TO_END_RESEARCH = "end_to_end_research"


class Capability(StrEnum):
    SCIENTIFIC_REASONING = "scientific_reasoning"
    TOOL_UTILIZATION = "tool_utilization"
    WORKFLOW_ORCHESTRATION = "workflow_orchestration"
    DATA_HANDLING = "data_handling"
    STRUCTURE_MANIPULATION = "structure_manipulation"
    SCIENTIFIC_GROUNDING = "scientific_grounding"


class Domain(StrEnum):
    BATTERY = "battery"
    CATALYSIS = "catalysis"
    POLYMER = "polymer"
    ALLOY = "alloy"
    SEMICONDUCTOR = "semiconductor"
    AGNOSTIC = "agnostic"


class Difficulty(StrEnum):
    EASY = "easy"
    MEDIUM = "medium"
    HARD = "hard"


# The first generation of the format named one capability, from another list.
FIRST_GENERATION_CAPABILITIES = {
    "structure_construction": Capability.STRUCTURE_MANIPULATION,
    "structure_retrieval": Capability.TOOL_UTILIZATION,
    "input_generation": Capability.TOOL_UTILIZATION,
    "scientific_analysis": Capability.SCIENTIFIC_REASONING,
    "execution_contract": Capability.WORKFLOW_ORCHESTRATION,
    "batch_processing": Capability.WORKFLOW_ORCHESTRATION,
    "data_diagnosis": Capability.DATA_HANDLING,
    "safety_refusal": Capability.SCIENTIFIC_GROUNDING,
}


def _enum_spelling(value: Any) -> Any:
    return "_".join(value.lower().replace("-", " ").split()) if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return [value] if isinstance(value, str) else value


def _fits_in_url(question_id: str) -> str:
    if "/" in question_id or question_id in {".", ".."} or not question_id.isprintable():
        raise ValueError("an id is part of URLs, so it cannot hold a slash or a control character")
    return question_id


AnySpelling = BeforeValidator(_enum_spelling)
Listed = BeforeValidator(_as_list)
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Text = Annotated[str, StringConstraints(pattern=r"\S")]


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, ser_json_inf_nan="constants")


class DataFile(_Part):
    """An input that the agent is given. Every other file in the question's folder stays private."""

    key: Name
    path: Annotated[str, AfterValidator(relative_path)]
    oss_url: str | None = None
    description: str | None = None


class Reference(_Part):
    """What a criterion is checked against. It belongs to the criterion whose `id` equals its `key`."""

    key: Name
    value: Any = None
    tolerance: float | None = Field(default=None, ge=0)
    unit: str | None = None
    tool_name: str | None = None
    tool_arg: str | None = None
    workspace_resolve: Literal["recursive", "root"] | None = "recursive"


class Criterion(_Part):
    id: Name
    criterion: str
    verify: Name
    weight: float = Field(default=0.5, ge=0, allow_inf_nan=False, description="What failing costs, out of 1.")
    capability: Annotated[Capability, AnySpelling] | None = None
    params: dict[str, Any] | None = None
    turn: int = Field(default=1, ge=1, description="The turn that it grades. The first of `follow_ups` is turn 2.")


class Question(_Part):
    id: Annotated[Name, AfterValidator(_fits_in_url)]
    task_type: Annotated[TaskType, AnySpelling]
    capabilities: Annotated[list[Annotated[Capability, AnySpelling]], Field(min_length=1), Listed]
    domain: Annotated[Domain, AnySpelling]
    difficulty: Annotated[Difficulty, AnySpelling] = Difficulty.MEDIUM
    intent: Text = Field(description="A summary, shown in the public catalog.")
    human_prompt_seed: Text = Field(description="The prompt, given to the agent unchanged.")
    follow_ups: Annotated[list[Text], Field(max_length=MAX_USER_TURNS - 1), Listed] = Field(
        default=[], description="The user's later turns. Each is sent when the agent has answered the one before."
    )
    tags: Annotated[list[Name], Listed] = []
    priority: str | None = None
    data_files: Annotated[list[DataFile], Listed] = []
    reference_answers: Annotated[list[Reference], Listed] = []
    scoring_checklist: list[Criterion] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _from_first_generation(cls, raw: Any) -> Any:
        if isinstance(raw, dict) and "capabilities" not in raw and isinstance(old := raw.get("capability"), str):
            return {
                "task_type": TaskType.SIMULATION,
                **raw,
                "capabilities": FIRST_GENERATION_CAPABILITIES.get(old, old),
            }
        return raw

    @model_validator(mode="after")
    def _criteria_are_distinct(self) -> Self:
        # Verdicts are keyed by id, so a second criterion of one id would hide the first.
        criterion_id, count = Counter(criterion.id for criterion in self.scoring_checklist).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} criteria share the id {criterion_id!r}; give each its own")
        return self

    @model_validator(mode="after")
    def _turns_exist(self) -> Self:
        for criterion in self.scoring_checklist:
            if criterion.turn > self.turns:
                raise ValueError(
                    f"criterion {criterion.id!r} grades turn {criterion.turn}, but the last turn is {self.turns}; "
                    "write the later turns in follow_ups"
                )
        return self

    @property
    def turns(self) -> int:
        return 1 + len(self.follow_ups)

    def reference_for(self, criterion: Criterion) -> Reference | None:
        return next((ref for ref in reversed(self.reference_answers) if ref.key == criterion.id), None)
