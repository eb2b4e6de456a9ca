"""From models × instructions × agents to one campaign request for each variant."""

from itertools import product
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from assay_core.errors import InvalidInput
from assay_core.validation import describe_errors
from control_plane.campaigns.models import BASELINES, CampaignRequest, ExperimentName, Instruction, Label
from control_plane.settings import Secret, Settings, Url

MAX_VARIANTS = 32
_PER_VARIANT = {"agent": "agents", "model_name": "models", "instruction": "instructions"}
_OF_MODEL = {"base_url", "api_key"}


class ModelAt(BaseModel):
    """A model with an endpoint or a key of its own."""

    model_name: Label
    base_url: Url | None = None
    api_key: Secret | None = Field(default=None, repr=False)


class MatrixRequest(CampaignRequest):
    """A campaign's request with three lists. Its other fields, the spending cap too, hold for each variant."""

    experiment: ExperimentName
    # Empty stands for the default model.
    models: list[Label | ModelAt] = Field(default=[], max_length=MAX_VARIANTS)
    # Null or empty text stands for the built-in agent's own.
    instructions: list[Instruction | None] = Field(default=[], max_length=MAX_VARIANTS)
    agents: list[Annotated[str, Field(max_length=10_000)]] = Field(default=[], max_length=MAX_VARIANTS)

    @model_validator(mode="after")
    def _has_only_lists(self) -> Self:
        for single, axis in _PER_VARIANT.items():
            if single in self.model_fields_set:
                raise ValueError(f"A matrix takes the list `{axis}` in place of `{single}`")
        if self.api_key:
            raise ValueError("A key belongs to one model. Give it in that model's entry of `models`")
        return self


def variants(matrix: MatrixRequest, settings: Settings) -> list[CampaignRequest]:
    """An agent is multiplied only by what it uses: a baseline runs once, however many models there are."""
    shared = matrix.model_dump(include=matrix.model_fields_set & CampaignRequest.model_fields.keys())
    instructions = list(dict.fromkeys(text or None for text in matrix.instructions))
    models = [
        {"model_name": one} if isinstance(one, str) else one.model_dump(exclude_unset=True) for one in matrix.models
    ]
    models = [model for index, model in enumerate(models) if model not in models[:index]]
    agents = list(dict.fromkeys(matrix.agents)) or ["adk"]
    forms = {agent: settings.agents[agent].agent if agent in settings.agents else agent for agent in agents}
    with_model = {agent for agent, form in forms.items() if form not in BASELINES and not form.startswith("remote:")}
    if (models and not with_model) or (any(instructions) and "adk" not in forms.values()):
        raise InvalidInput("None of these agents would use the models or instructions. Add the agent adk.")
    wanted: list[dict[str, Any]] = []
    for agent in agents:
        own_models = models if agent in with_model else []
        own_instructions = instructions if forms[agent] == "adk" else []
        for model, instruction in product(own_models or [{}], own_instructions or [None]):
            words = [matrix.label, agent if len(agents) > 1 or not model else None, model.get("model_name")]
            if len(own_instructions) > 1:
                words.append(
                    f"instruction {instructions.index(instruction) + 1}" if instruction else "default instruction"
                )
            label = " · ".join(word[:60] for word in words if word)[:200]
            common = {name: value for name, value in shared.items() if agent in with_model or name not in _OF_MODEL}
            wanted.append(common | model | {"agent": agent, "instruction": instruction, "label": label})
    if len(wanted) > MAX_VARIANTS:
        raise InvalidInput(f"That makes {len(wanted)} variants, and a matrix holds {MAX_VARIANTS}. Split it.")
    try:
        return [CampaignRequest.model_validate(one) for one in wanted]
    except ValidationError as invalid:
        raise InvalidInput(f"{describe_errors(invalid.errors())}.") from None
