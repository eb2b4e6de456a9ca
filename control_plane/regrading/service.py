"""Regrades, their previews, and overrides. REST, the pages and the command line all come through here."""

import asyncio
import time
from collections.abc import Callable, Collection

from assay_core.errors import AssayError, Conflict
from control_plane.accounts import User
from control_plane.bench_link import BenchLink
from control_plane.campaigns.context import Context
from control_plane.campaigns.grading_phase import Stuck
from control_plane.campaigns.launcher import Launcher, require_runnable
from control_plane.campaigns.meter import Pause
from control_plane.campaigns.scheduler import Scheduler
from control_plane.campaigns.states import LIVE_CAMPAIGNS
from control_plane.campaigns.views import AttemptView
from control_plane.home import Home
from control_plane.prices import Prices
from control_plane.regrading.grades import jury_agreement
from control_plane.regrading.models import (
    CampaignPreview,
    JuryAgreement,
    Override,
    OverrideRequest,
    Preview,
    RegradeRequest,
)
from control_plane.regrading.preview import describe, overall
from control_plane.regrading.regrader import Regrader
from control_plane.regrading.running import RunningRegrade
from control_plane.settings import Settings
from control_plane.store.attempts import AttemptStore
from control_plane.store.regrades import RegradeStore
from control_plane.store.tables import CampaignRow


class Regrades:
    def __init__(
        self, home: Home, settings: Callable[[], Settings], link: BenchLink, launcher: Launcher, scheduler: Scheduler
    ) -> None:
        self._home = home
        self._settings = settings
        self._link = link
        self._launcher = launcher
        self._scheduler = scheduler
        self._campaigns = scheduler.campaigns
        self._attempts = AttemptStore(self._campaigns.database)
        self._store = RegradeStore(self._campaigns.database)

    async def start(self, user: User, campaign_id: str, request: RegradeRequest) -> None:
        campaign = await self._campaigns.get(user.user_id, campaign_id, to_change=True)
        if "max_cost_usd" in request.model_fields_set:
            campaign.configuration.max_cost_usd = request.max_cost_usd
        context, judges = await self._context(user, campaign)
        await self._launcher.check_spending(campaign.configuration, None, judges, call_model=False)

        async def begin() -> None:
            regrade, attempts = await self._store.begin(campaign, ask_judges_only=request.ask_judges_only)
            self._scheduler.adopt(campaign.campaign_id, RunningRegrade(context, self._store, regrade, attempts, judges))

        # Shielded: a client that hangs up must not leave the campaign half started.
        await asyncio.shield(begin())

    async def preview(self, user: User, campaign_id: str | None = None) -> Preview:
        """Of all the user's campaigns or, with an id, of that one's questions wherever they were asked."""
        own = [
            row
            for row in await self._campaigns.visible(user.user_id)
            if row.owner_id == user.user_id and row.started_at and not (row.origin or row.configuration.public)
        ]
        questions = None
        if campaign_id:
            first = await self._campaigns.get(user.user_id, campaign_id, to_change=True)
            questions = set(first.configuration.question_ids)
            others = [row for row in own if row.campaign_id != first.campaign_id]
            own = [first, *(row for row in others if not questions.isdisjoint(row.configuration.question_ids))]
        return overall([await self._preview(user, campaign, questions) for campaign in own])

    async def _preview(self, user: User, campaign: CampaignRow, questions: Collection[str] | None) -> CampaignPreview:
        preview = CampaignPreview(campaign_id=campaign.campaign_id, name=campaign.label or campaign.model_name)
        try:
            context, judges = await self._context(user, campaign)
            regrader, attempts = Regrader(context, self._store), await self._store.attempts(campaign.campaign_id)
            wanted = [row for row in attempts if questions is None or row.question_id in questions]
            describe(preview, await regrader.plan(wanted, judges, verify=True), Prices(self._settings().prices))
            preview.needs_new_run = regrader.needs_new_run
        except (AssayError, Pause, Stuck) as error:
            preview.error = str(error)
        return preview

    async def _context(self, user: User, campaign: CampaignRow) -> tuple[Context, list[str] | None]:
        """With the judges that its benchmark server has now."""
        configuration, url = campaign.configuration, campaign.benchmark_url
        require_runnable(campaign)
        if campaign.status in LIVE_CAMPAIGNS or not campaign.started_at or not campaign.sandbox:
            raise Conflict(
                f"Campaign {campaign.campaign_id} is {campaign.status}. Regrade it once it has run and stopped."
            )
        if configuration.banks:
            user.require_admin("read a folder on the server")
        if url is None:
            await self._launcher.seat_jury()
        bench = await self._link.connect(url)
        spent = await self._attempts.known_spend(campaign.campaign_id)
        context = Context(
            campaign=campaign,
            agent={},
            model=None,
            meter=self._launcher.meter(None, configuration.max_cost_usd, spent),
            sandbox=campaign.sandbox,
            bench=bench,
            bench_settings=self._settings().benchmark,
            home=self._home,
            attempts=self._attempts,
        )
        return context, info.judges if (info := await bench.info()) else None

    async def override(self, user: User, campaign_id: str, attempt_id: str, request: OverrideRequest) -> AttemptView:
        campaign = await self._campaigns.get(user.user_id, campaign_id, to_change=True)
        require_runnable(campaign)
        attempt = await self._attempts.get(campaign.campaign_id, attempt_id)
        override = Override(**request.model_dump(), user_id=user.user_id, created_at=time.time())
        await self._store.override(attempt.attempt_id, override)
        return AttemptView.of(await self._attempts.get(campaign.campaign_id, attempt_id))

    async def agreement(self, user: User) -> JuryAgreement:
        return jury_agreement(await self._store.overridden(user.user_id))
