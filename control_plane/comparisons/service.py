"""A campaign's scores, and how they stand against another's."""

import asyncio
from typing import Any

from control_plane.accounts import User
from control_plane.analysis.comparison import MAX_UNSCORED, Side, compare
from control_plane.analysis.differences import differences
from control_plane.analysis.results import Results, scores_of
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.states import LIVE_CAMPAIGNS, CampaignStatus
from control_plane.campaigns.views import CampaignView
from control_plane.comparisons.views import CampaignScores, Comparison
from control_plane.store.results import ResultStore

# What a campaign is called and how it went. Any other field, a new one too, counts as how it was set up.
_NOT_SETUP = {
    *("campaign_id", "owner_id", "label", "experiment", "origin", "shared", "archived", "baseline", "own_key"),
    *("status", "error", "warnings", "result_summary", "seconds_left"),
    *("benchmark_session_id", "benchmark_run_id", "benchmark_run_ids"),
}


class Comparisons:
    def __init__(self, campaigns: Campaigns, store: ResultStore) -> None:
        self._campaigns = campaigns
        self._store = store

    async def results(self, user: User, campaign_id: str) -> Results:
        return (await self.side(user, campaign_id))[1].results

    async def side(self, user: User, campaign_id: str) -> tuple[CampaignView, Side]:
        """The campaign, and what `analysis.comparison.compare` needs of it."""
        campaign = await self._campaigns.get(user, campaign_id)
        running, paused = campaign.status in LIVE_CAMPAIGNS, campaign.status == CampaignStatus.PAUSED
        results = await self._store.by_question(campaign.campaign_id)
        judges = campaign.judges or ()
        return campaign, Side(
            campaign.campaign_id, results, judges, "running" if running else "paused" if paused else "stopped"
        )

    async def scores(self, user: User, campaign_id: str) -> CampaignScores:
        return await asyncio.to_thread(campaign_scores, *await self.side(user, campaign_id))

    async def compare(
        self, user: User, baseline_id: str, candidate_id: str, max_unscored: float = MAX_UNSCORED
    ) -> Comparison:
        (first, before), (second, after) = await self.side(user, baseline_id), await self.side(user, candidate_id)
        return await asyncio.to_thread(
            lambda: Comparison(
                **dict(compare(before, after, max_unscored)),
                baseline=campaign_scores(first, before),
                candidate=campaign_scores(second, after),
                configuration_differences=list(differences(_setup(first), _setup(second))),
            )
        )


def campaign_scores(campaign: CampaignView, side: Side) -> CampaignScores:
    return CampaignScores(
        **dict(scores_of(side.results)),
        campaign_id=campaign.campaign_id,
        owner_id=campaign.owner_id,
        name=campaign.label or campaign.model_name,
        seconds=campaign.finished_at - campaign.started_at if campaign.finished_at and campaign.started_at else None,
        result_summary=campaign.result_summary,
    )


def _setup(campaign: CampaignView) -> dict[str, Any]:
    fields = campaign.model_dump(mode="json", exclude=_NOT_SETUP)
    configuration = fields.pop("configuration")
    # The comparison's warnings name the questions that only one campaign has.
    configuration["questions"] = len(configuration.pop("question_ids"))
    return {name: value for name, value in fields.items() if not name.endswith("_at")} | configuration
