"""Experiments and histories as REST, the pages and the command line show them."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from control_plane.analysis.ranking import Pair
from control_plane.analysis.scores import Interval
from control_plane.campaigns.states import LIVE_CAMPAIGNS, CampaignStatus
from control_plane.campaigns.views import CampaignView


class ExperimentSummary(BaseModel):
    name: str
    owner_id: str
    # The oldest first.
    campaign_ids: list[str]
    running: bool
    shared: bool
    attempts: int
    scored: int
    created_at: float

    @classmethod
    def of(cls, campaigns: Sequence[CampaignView]) -> Self:
        return cls(
            name=campaigns[0].experiment or "",
            owner_id=campaigns[0].owner_id,
            campaign_ids=[one.campaign_id for one in campaigns],
            running=any(one.status in LIVE_CAMPAIGNS for one in campaigns),
            shared=all(one.shared for one in campaigns),
            attempts=sum(one.result_summary.attempts for one in campaigns),
            scored=sum(one.result_summary.scored for one in campaigns),
            created_at=campaigns[0].created_at,
        )


class Variant(BaseModel):
    campaign_id: str
    # Its place among the experiment's campaigns, from 1. Charts and the grid go by it.
    number: int
    name: str
    status: CampaignStatus
    baseline: bool
    instruction: str | None
    rank: int | None
    # Why it has no rank.
    unranked: str | None
    mean_score: float | None
    interval: Interval | None
    attempts: int
    scored: int
    overridden: int = 0
    total_tokens: int
    active_ms: int
    # The agent's, without the judges'. Null when unknown.
    cost_per_attempt_usd: float | None


class GridRow(BaseModel):
    question_id: str
    # In the order of `variants`. Null where there is no score.
    scores: list[float | None]
    # Whether each of those rests on an override.
    overridden: list[bool]


class Experiment(ExperimentSummary):
    # The best first.
    variants: list[Variant]
    pairs: list[Pair]
    # Campaign ids, the cheapest first.
    frontier: list[str]
    # The question on which the variants differ most comes first.
    grid: list[GridRow]
    warnings: list[str]


class ExperimentChange(BaseModel):
    shared: bool = False


class HistoryPoint(BaseModel):
    campaign_id: str
    name: str
    # The agent and its model.
    series: str
    started_at: float
    # Over the set's questions alone.
    mean_score: float
    interval: Interval
    attempts: int
    scored: int
    overridden: int
    # Why a step from the series' point before may not be the agent's doing.
    caveats: list[str]


class History(BaseModel):
    set_id: str
    name: str
    questions: int
    # The oldest first.
    points: list[HistoryPoint]
