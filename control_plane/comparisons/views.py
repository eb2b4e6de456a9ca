"""Scores, comparisons and gates as REST, the pages and the command line show them."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from control_plane.analysis.comparison import MAX_UNSCORED, Outcome, Remedy
from control_plane.analysis.differences import Difference
from control_plane.analysis.gate import Status
from control_plane.analysis.results import Scores
from control_plane.campaigns.models import Summary

Share = Annotated[float, Field(ge=0, le=1)]


class CampaignScores(Scores):
    campaign_id: str
    owner_id: str
    name: str
    # From start to end. Null until it has ended.
    seconds: float | None
    # Coverage, tokens, cost and the agent's working time.
    result_summary: Summary


class Comparison(Outcome):
    baseline: CampaignScores
    candidate: CampaignScores
    configuration_differences: list[Difference]


class GateRequest(BaseModel):
    candidate: str
    baseline: str | None = None
    min_score: Share | None = None
    # The fall in mean score that is tolerated.
    margin: Share = 0.05
    max_unscored: Share = MAX_UNSCORED

    @model_validator(mode="after")
    def _has_a_bar(self) -> Self:
        if self.baseline is None and self.min_score is None:
            raise ValueError("A gate needs a baseline, a minimum score, or both")
        return self


class GateCheck(BaseModel):
    # coverage, baseline or min_score.
    name: str
    status: Status
    reason: str


class Gate(BaseModel):
    status: Status
    exit_code: int
    checks: list[GateCheck]
    remedies: list[Remedy]
    scores: CampaignScores
    comparison: Comparison | None
    markdown: str = ""
    junit_xml: str = ""
