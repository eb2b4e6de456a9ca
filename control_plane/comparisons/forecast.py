"""What a campaign would cost and show, going by earlier ones with the same agent and model."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from pydantic import BaseModel

from assay_core.protocol import CatalogQuery
from assay_core.terminal import dollars
from control_plane.accounts import User
from control_plane.analysis.power import detectable_change
from control_plane.analysis.results import QuestionResult, repeat_variance
from control_plane.bench_link import BenchLink
from control_plane.campaigns.models import CampaignRequest
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.views import CampaignView
from control_plane.catalog import Catalog
from control_plane.comparisons.setups import behaviour_of
from control_plane.store.results import ResultStore, Spent

_LATEST = 5


class Forecast(BaseModel):
    questions: int
    attempts: int
    # The campaigns that it goes by. With none, the figures are null.
    based_on: list[str] = []
    # Those that they scored. The others are taken to be like the average question there.
    known_questions: int = 0
    # Of the agent and the judges. Null too where a price is unknown.
    cost_usd: float | None = None
    tokens: int | None = None
    # The agent's working time at this parallelism, without start-up, waits and grading.
    seconds: float | None = None
    # In mean score, against a campaign of the same size, four times in five. Null too if none would show.
    detectable_change: float | None = None
    # All of this in sentences.
    summary: list[str] = []


class Forecasts:
    def __init__(self, campaigns: Campaigns, store: ResultStore, link: BenchLink, max_concurrency: int) -> None:
        self._campaigns = campaigns
        self._store = store
        self._link = link
        self._max_concurrency = max_concurrency

    async def forecast(self, user: User, request: CampaignRequest) -> Forecast:
        """Stores nothing, and calls no model."""
        draft = self._campaigns.draft(user, request)
        ids = await self._question_ids(request)
        forecast = Forecast(questions=len(ids), attempts=len(ids) * request.repeats)
        visible = await self._campaigns.visible(user)
        alike = [
            campaign
            for campaign in visible
            if campaign.result_summary.scored
            and (campaign.model_name, campaign.configuration.agent) == (draft.model_name, draft.configuration.agent)
        ]
        if not alike or not ids:
            missing = f"There is no history of {draft.model_name} with this agent" if ids else "There are no questions"
            forecast.summary = [f"{missing}, so nothing can be forecast. A run of a few questions would give one."]
            return forecast
        wanted = set(ids)
        alike.sort(key=lambda one: (wanted.isdisjoint(one.configuration.question_ids), -one.created_at))
        history = alike[:_LATEST]
        forecast.based_on = [campaign.campaign_id for campaign in history]
        spent = {row.question_id: row for row in await self._store.spent(forecast.based_on)}
        forecast.known_questions = len(wanted & spent.keys())

        def each(figure: Callable[[Spent], float]) -> list[float]:
            usual = fmean(map(figure, spent.values()))
            return [figure(spent[key]) if key in spent else usual for key in ids]

        cost = request.repeats * sum(each(lambda row: math.nan if row.cost_usd is None else row.cost_usd))
        forecast.cost_usd = None if math.isnan(cost) else cost
        forecast.tokens = round(request.repeats * sum(each(lambda row: row.tokens)))
        seconds, lanes = each(lambda row: row.active_ms / 1000), min(request.max_parallelism, self._max_concurrency)
        forecast.seconds = max(*seconds, request.repeats * sum(seconds) / lanes)
        variance, measured = await self._variance(history, wanted if forecast.known_questions else set(spent))
        forecast.detectable_change = detectable_change(len(ids), 2 * variance / request.repeats)
        forecast.summary = _sentences(forecast, request, measured=measured)
        return forecast

    async def _question_ids(self, request: CampaignRequest) -> list[str]:
        if request.question_ids:
            return request.question_ids
        if not request.banks:
            return await Catalog(self._link).matching_ids(CatalogQuery())
        bench = await self._link.connect(None)
        return [question.question_id for bank in request.banks for question in (await bench.check_bank(bank)).questions]

    async def _variance(self, history: Sequence[CampaignView], ids: set[str]) -> tuple[float, int]:
        """Of a question's score from try to try, and on how many questions. With none, the most it could be."""
        pooled: dict[str, QuestionResult] = {}
        for campaign in history:
            behaviour = hash(behaviour_of(campaign))
            for key, result in (await self._store.by_question(campaign.campaign_id)).items():
                if key in ids and result.scores:
                    alike = f"{behaviour} {sorted(result.versions)} {key}"
                    pooled.setdefault(alike, QuestionResult(key)).scores += result.scores
        if (variance := repeat_variance(pooled)) is not None:
            return variance, len({result.question_id for result in pooled.values() if len(result.scores) > 1})
        mean = fmean(result.scores[0] for result in pooled.values())
        return mean * (1 - mean), 0


def _sentences(forecast: Forecast, request: CampaignRequest, *, measured: int) -> list[str]:
    cost, seconds, change = forecast.cost_usd, forecast.seconds or 0, forecast.detectable_change
    over = cost and request.max_cost_usd and cost > request.max_cost_usd
    price = "unknown, for want of a price" if cost is None else f"about {dollars(cost)}"
    took = (
        f"{seconds:.1f} s"
        if seconds < 90
        else f"{seconds / 60:.0f} min"
        if seconds < 5400
        else f"{seconds / 3600:.1f} h"
    )
    size = f"about {change * 100:.0f} points" if change else "none. It has too few questions to show any reliably"
    noise = f"Repeats of {measured:,} question{'s' * (measured != 1)} gave the noise."
    caveat = f" {noise if measured else 'With no repeats to go by, this assumes the most noise.'}" if change else ""
    count = len(forecast.based_on)
    return [
        f"Cost: {price}, with about {forecast.tokens:,} tokens.{' The spending cap would pause it.' if over else ''}",
        f"Duration: about {took} of the agent's work, plus start-up and grading.",
        f"Smallest detectable change: {size}.{caveat}",
        f"From {count} earlier campaign{'s' * (count != 1)}, with scores for {forecast.known_questions:,} of "
        f"{forecast.questions:,} question{'s' * (forecast.questions != 1)}.",
    ]
