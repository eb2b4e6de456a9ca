"""An experiment is the campaigns that one owner filed under one name. It has no row of its own."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from assay_core.errors import Conflict, NotFound
from control_plane.accounts import User
from control_plane.campaigns.models import CampaignChange
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.states import LIVE_CAMPAIGNS
from control_plane.campaigns.views import CampaignView
from control_plane.comparisons.service import Comparisons
from control_plane.experiments.history import history_points
from control_plane.experiments.launch import launch_together
from control_plane.experiments.matrix import MAX_VARIANTS, MatrixRequest, variants
from control_plane.experiments.standings import standings
from control_plane.experiments.views import Experiment, ExperimentChange, ExperimentSummary, History
from control_plane.question_sets import SetView
from control_plane.settings import Settings

MAX_HISTORY = 100


class Experiments:
    def __init__(self, settings: Callable[[], Settings], campaigns: Campaigns, comparisons: Comparisons) -> None:
        self._settings = settings
        self._campaigns = campaigns
        self._comparisons = comparisons

    async def launch(self, user: User, matrix: MatrixRequest) -> ExperimentSummary:
        """The summary is of the new campaigns alone, even if the name was in use."""
        requests = variants(matrix, self._settings())
        # Shielded: a client that hangs up must not leave some of them behind.
        return ExperimentSummary.of(await asyncio.shield(launch_together(self._campaigns, user, requests)))

    async def visible(self, user: User) -> list[ExperimentSummary]:
        """The latest first. Of another user's, only the shared campaigns count."""
        filed = defaultdict(list)
        for campaign in await self._readable(user):
            if campaign.experiment:
                filed[campaign.owner_id, campaign.experiment].append(campaign)
        return [ExperimentSummary.of(campaigns) for campaigns in reversed(filed.values())]

    async def summary(self, user: User, name: str, owner_id: str | None = None) -> ExperimentSummary:
        return ExperimentSummary.of(await self._filed(user, name, owner_id))

    async def get(self, user: User, name: str, owner_id: str | None = None) -> Experiment:
        filed = await self._filed(user, name, owner_id)
        members = [await self._comparisons.side(user, one.campaign_id) for one in filed[-MAX_VARIANTS:]]
        # From the same reading as the ranking, or a page could rank every variant and still call itself running.
        summary = ExperimentSummary.of([*filed[:-MAX_VARIANTS], *(campaign for campaign, _ in members)])
        return await asyncio.to_thread(standings, summary, members)

    async def change(self, user: User, name: str, change: ExperimentChange) -> ExperimentSummary:
        # One that was archived since it was shared must not stay readable.
        for one in await self._filed(user, name, archived_too=not change.shared):
            await self._campaigns.change(user, one.campaign_id, CampaignChange(**change.model_dump(exclude_unset=True)))
        return await self.summary(user, name)

    async def cancel(self, user: User, name: str) -> ExperimentSummary:
        for one in await self._filed(user, name, archived_too=True):
            with suppress(Conflict):
                await self._campaigns.cancel(user, one.campaign_id)
        return await self.summary(user, name)

    async def history(self, user: User, chosen: SetView) -> History:
        """Of the campaigns that have stopped and that ran all of the set, perhaps among other questions."""
        wanted = set(chosen.question_ids)
        covering = [
            one
            for one in await self._readable(user)
            if one.started_at and one.status not in LIVE_CAMPAIGNS and wanted <= set(one.configuration.question_ids)
        ]
        covering.sort(key=lambda one: one.started_at or 0)
        members = [await self._comparisons.side(user, one.campaign_id) for one in covering[-MAX_HISTORY:]]
        points = await asyncio.to_thread(lambda: list(history_points(chosen.question_ids, members)))
        return History(set_id=chosen.set_id, name=chosen.name, questions=len(wanted), points=points)

    async def _filed(
        self, user: User, name: str, owner_id: str | None = None, *, archived_too: bool = False
    ) -> list[CampaignView]:
        readable, wanted = await self._readable(user, archived_too=True), (name, owner_id or user.user_id)
        filed = [one for one in readable if (one.experiment, one.owner_id) == wanted]
        if all(one.archived for one in filed):
            raise NotFound(f"There is no experiment {name!r}. `assay experiment list` shows yours.")
        return [one for one in filed if archived_too or not one.archived]

    async def _readable(self, user: User, *, archived_too: bool = False) -> list[CampaignView]:
        found = await self._campaigns.visible(user)
        return sorted((one for one in found if archived_too or not one.archived), key=lambda one: one.created_at)
