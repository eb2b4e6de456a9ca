"""An optimization, as it is asked for, stored and shown."""

from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from assay_core.protocol import Run
from control_plane.authoring.models import Spent
from control_plane.campaigns.models import CampaignRequest, Credentials, Dollars, Label
from control_plane.comparisons.views import Comparison
from control_plane.errands import Errand
from control_plane.optimizing.split import Part


class OptimizeRequest(CampaignRequest):
    """A campaign's request, whose `instruction` is the one to improve."""

    # For all campaigns and the proposer together.
    max_cost_usd: Dollars
    rounds: int = Field(default=3, ge=1, le=8)
    seed: int = Field(default=0, ge=0, lt=2**32)
    # By default the agent's model.
    proposer: Label | None = None


class Resumption(Credentials):
    max_cost_usd: Dollars | None = None


class Trial(BaseModel):
    """One instruction on one part."""

    campaign_id: str
    # Null until the campaign has stopped with enough of its attempts scored.
    score: float | None = None
    scored: int = 0
    attempts: int = 0
    # Of the agent and the judges, as far as it is known.
    cost_usd: float = 0


class Candidate(BaseModel):
    # The original is 0.
    number: int
    # Null if the proposer's reply could not be used, and then `note` says why.
    instruction: str | None
    note: str = ""
    model_written: bool = True
    trials: dict[Part, Trial] = {}
    # Over the original, paired on the selection part.
    gain: float | None = None


class Optimization(Errand):
    experiment: str
    # The fields of each campaign's request that were given, without a key.
    campaign: dict[str, Any]
    key_fingerprint: str | None
    model_name: str
    base_url: str | None
    proposer: str | None
    rounds: int
    seed: int
    max_cost_usd: float
    # The frozen questions, which every campaign of a part repeats.
    parts: dict[Part, Run]
    candidates: list[Candidate]
    proposer_spent: Spent = Field(default_factory=Spent)
    # Why no more is proposed.
    search_ended: str | None = None
    selected: int | None = None
    # The original against the selected candidate, on the report part.
    comparison: Comparison | None = None
    outcome: Literal["improved", "inconclusive", "worse", "unchanged"] | None = None
    conclusion: str | None = None

    @property
    def trials(self) -> list[Trial]:
        return [trial for candidate in self.candidates for trial in candidate.trials.values()]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def spent_usd(self) -> float:
        return sum(trial.cost_usd for trial in self.trials) + (self.proposer_spent.cost_usd or 0)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def instruction(self) -> str | None:
        """The one to use: the original, unless another proved better."""
        return self.candidates[(self.selected or 0) if self.outcome == "improved" else 0].instruction
