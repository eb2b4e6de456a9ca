"""Everything that a user can do with campaigns. REST, the pages and the command line all come through here."""

import asyncio
from collections.abc import Callable, Mapping
from uuid import uuid4

from pydantic_core import to_json

from assay_core.errors import AssayError, Conflict
from assay_core.models.endpoint import LOCAL
from assay_core.paths import remove_tree
from control_plane.accounts import User
from control_plane.agent_choice import choose_agent
from control_plane.attempt.folder import AttemptFolder
from control_plane.campaigns.launcher import Launcher, Together, require_runnable
from control_plane.campaigns.models import (
    CampaignChange,
    CampaignRequest,
    Continuation,
    Credentials,
    Summary,
)
from control_plane.campaigns.overview import AttemptFilter, Overview
from control_plane.campaigns.rights import require_may_ask, require_may_run
from control_plane.campaigns.scheduler import STOPPED, Scheduler
from control_plane.campaigns.states import LIVE_CAMPAIGNS, CampaignStatus
from control_plane.campaigns.views import AttemptPage, AttemptView, CampaignDetail, CampaignView
from control_plane.home import Home
from control_plane.model_choice import choose_model
from control_plane.recent import Recent
from control_plane.records.record import Record
from control_plane.settings import Settings
from control_plane.store.attempts import AttemptStore
from control_plane.store.overview import Cell, OverviewStore
from control_plane.store.tables import CampaignRow


class Campaigns:
    def __init__(
        self,
        home: Home,
        settings: Callable[[], Settings],
        environment: Mapping[str, str],
        launcher: Launcher,
        scheduler: Scheduler,
    ) -> None:
        self._home = home
        self._settings = settings
        self._environment = environment
        self._launcher = launcher
        self._scheduler = scheduler
        self._store = scheduler.campaigns
        self._attempts = AttemptStore(self._store.database)
        self._overviews = OverviewStore(self._store.database)
        self._credentials: dict[str, Credentials] = {}
        self._recent_summaries: Recent[Summary] = Recent()
        self._recent_overviews: Recent[Overview] = Recent()

    async def create(self, user: User, request: CampaignRequest) -> CampaignView:
        campaign = self.draft(user, request)
        await self._store.add(campaign)
        self._remember(campaign, request)
        return CampaignView.of(campaign, campaign.summary)

    def draft(self, user: User, request: CampaignRequest) -> CampaignRow:
        """The campaign that the request asks for, not yet stored."""
        require_may_ask(user, request)
        configuration = choose_agent(request, user, self._settings())
        model_name, configuration.named_model, configuration.base_url = (
            (configuration.named_agent or configuration.choice.kind, None, None)
            if not configuration.calls_model
            else choose_model(request, user, self._settings(), self._environment)
        )
        if model_name.startswith(f"{LOCAL}/"):
            # Its server writes one reply at a time, and waiting for a turn would use up an attempt's time.
            configuration.max_parallelism = 1
        return CampaignRow(
            campaign_id=uuid4().hex,
            owner_id=user.user_id,
            model_name=model_name,
            label=request.label,
            experiment=request.experiment,
            configuration=configuration,
        )

    async def start(
        self, user: User, campaign_id: str, credentials: Credentials | None = None, together: Together | None = None
    ) -> CampaignView:
        campaign = await self._own(user, campaign_id)
        self._require_may_run(user, campaign)
        # Shielded: a client that hangs up must not leave the campaign half started.
        await asyncio.shield(self._launcher.start(campaign, self._remember(campaign, credentials), together))
        return await self.get(user, campaign.campaign_id)

    async def launch(self, user: User, request: CampaignRequest) -> CampaignView:
        """Create and start. A campaign that cannot start is not kept."""
        campaign = await self.create(user, request)
        try:
            return await self.start(user, campaign.campaign_id)
        except AssayError:
            await self.delete(user, campaign.campaign_id)
            raise

    async def resume(self, user: User, campaign_id: str, request: Continuation | None = None) -> CampaignView:
        campaign = await self._own(user, campaign_id)
        if campaign.status == CampaignStatus.PAUSED or (
            campaign.status == CampaignStatus.DRAFT and campaign.interrupted
        ):
            await self._reopen(user, campaign, request, retry=False)
        elif campaign.status in LIVE_CAMPAIGNS and request and "max_cost_usd" in request.model_fields_set:
            raise Conflict(
                f"Campaign {campaign.campaign_id} is running. Its cap can be changed only while it is paused."
            )
        elif campaign.status not in {*LIVE_CAMPAIGNS, CampaignStatus.COMPLETED}:
            advice = " `assay retry` redoes its unscored attempts." if campaign.started_at else ""
            raise Conflict(f"Campaign {campaign.campaign_id} is {campaign.status}, not paused.{advice}")
        return await self.get(user, campaign.campaign_id)

    async def go_on_after_restart(self, owner: User, campaign: CampaignRow) -> None:
        self._require_may_run(owner, campaign)
        if campaign.status == CampaignStatus.DRAFT:
            await self._launcher.start(campaign, Credentials())
        else:
            await self._launcher.resume(campaign, Credentials(), check_model=False)

    async def retry(self, user: User, campaign_id: str, request: Continuation | None = None) -> CampaignView:
        """Redoes the attempts that have no score, or only their grading where the agent's work is on disk."""
        campaign = await self._own(user, campaign_id)
        if campaign.status in LIVE_CAMPAIGNS or not campaign.started_at:
            raise Conflict(
                f"Campaign {campaign.campaign_id} is {campaign.status}. Retry it once it has run and stopped."
            )
        if campaign.summary.scored < campaign.summary.attempts:
            await self._reopen(user, campaign, request, retry=True)
        return await self.get(user, campaign.campaign_id)

    def _require_may_run(self, user: User, campaign: CampaignRow) -> None:
        require_runnable(campaign)
        require_may_run(user, campaign, self._settings(), self._environment)

    async def _reopen(self, user: User, campaign: CampaignRow, request: Continuation | None, *, retry: bool) -> None:
        self._require_may_run(user, campaign)
        if request and "max_cost_usd" in request.model_fields_set:
            campaign.configuration.max_cost_usd = request.max_cost_usd
        launcher, credentials = self._launcher, self._remember(campaign, request)
        started = campaign.started_at
        await asyncio.shield(
            launcher.resume(campaign, credentials, retry=retry) if started else launcher.start(campaign, credentials)
        )

    def _remember(self, campaign: CampaignRow, credentials: Credentials | None) -> Credentials:
        if credentials and credentials.api_key:
            self._credentials[campaign.campaign_id] = Credentials(api_key=credentials.api_key)
        return self._credentials.get(campaign.campaign_id, Credentials())

    def keys_in_memory(self) -> list[str]:
        return [held.api_key for held in self._credentials.values() if held.api_key]

    async def cancel(self, user: User, campaign_id: str) -> None:
        campaign = await self._own(user, campaign_id)
        campaign_id = campaign.campaign_id
        if campaign.regrade and campaign.regrade.state == "running":
            self._scheduler.cancel(campaign_id)
            return
        await self._store.request_cancel(campaign_id)
        if not self._scheduler.cancel(campaign_id):
            await self._store.settle(campaign_id, STOPPED)

    async def change(self, user: User, campaign_id: str, change: CampaignChange) -> CampaignView:
        campaign = await self._own(user, campaign_id)
        await self._store.note(campaign.campaign_id, **change.model_dump(exclude_unset=True))
        return await self.get(user, campaign.campaign_id)

    async def delete(self, user: User, campaign_id: str) -> None:
        campaign_id = (await self._own(user, campaign_id)).campaign_id
        await self._store.delete(campaign_id)
        self._credentials.pop(campaign_id, None)
        await asyncio.to_thread(remove_tree, self._home.evaluations / campaign_id)

    async def _own(self, user: User, campaign_id: str) -> CampaignRow:
        return await self._store.get(user.user_id, campaign_id, to_change=True)

    async def of_user(self, user: User, *, shared: bool = False) -> list[CampaignView]:
        """The user's own or, with `shared`, those that others share."""
        rows = await self._store.visible(user.user_id)
        return [await self._view(row) for row in rows if (row.owner_id != user.user_id) == shared]

    async def visible(self, user: User) -> list[CampaignView]:
        """The user's own, then those that others share."""
        rows = sorted(await self._store.visible(user.user_id), key=lambda row: row.owner_id != user.user_id)
        return [await self._view(row) for row in rows]

    async def get(self, user: User, campaign_id: str, wait: float = 0) -> CampaignView:
        """With `wait`, returns when the campaign stops running or after that many seconds."""
        campaign = await self._store.get(user.user_id, campaign_id)
        if wait and campaign.status in LIVE_CAMPAIGNS:
            await self._scheduler.wait(campaign.campaign_id, wait)
            campaign = await self._store.get(user.user_id, campaign_id)
        return await self._view(campaign)

    async def _view(self, campaign: CampaignRow) -> CampaignView:
        if campaign.status not in LIVE_CAMPAIGNS:
            return CampaignView.of(campaign, campaign.summary)
        campaign_id = campaign.campaign_id
        summary = await self._recent_summaries.get(
            (campaign_id, campaign.updated_at), lambda: self._store.summary(campaign_id)
        )
        seconds_left = self._scheduler.seconds_left(campaign_id, summary.attempts - summary.finished)
        return CampaignView.of(campaign, summary, seconds_left=seconds_left)

    async def revision(self, user: User, campaign_id: str) -> object:
        """Differs whenever anything about the campaign or its attempts does."""
        campaign = await self._store.get(user.user_id, campaign_id)
        about = campaign.updated_at, campaign.label, campaign.shared, campaign.archived
        return about, await self._attempts.revision(campaign.campaign_id)

    async def overview(self, user: User, campaign_id: str) -> Overview:
        campaign = await self._store.get(user.user_id, campaign_id)
        # The attempts of a campaign that is not running change only by a regrade or an override.
        revision = None if campaign.status in LIVE_CAMPAIGNS else await self._attempts.revision(campaign.campaign_id)
        return await self._recent_overviews.get(
            (campaign.campaign_id, campaign.updated_at, revision),
            lambda: self._overviews.overview(campaign.campaign_id),
            exact=revision is not None,
        )

    async def detail(self, user: User, campaign_id: str) -> CampaignDetail:
        campaign_id = (await self._store.get(user.user_id, campaign_id)).campaign_id
        campaign, summary, attempts = await self._store.with_attempts(campaign_id, AttemptView.of)
        return CampaignDetail.of(campaign, summary, attempts=attempts)

    async def detail_json(self, user: User, campaign_id: str) -> bytes:
        """`detail`, written attempt by attempt, off the event loop."""
        campaign_id = (await self._store.get(user.user_id, campaign_id)).campaign_id
        campaign, summary, attempts = await self._store.with_attempts(
            campaign_id, lambda row: to_json(AttemptView.of(row))
        )
        return b'%s,"attempts":[%s]}' % (to_json(CampaignView.of(campaign, summary))[:-1], b",".join(attempts))

    async def attempts(
        self, user: User, campaign_id: str, wanted: AttemptFilter, offset: int, limit: int
    ) -> AttemptPage:
        campaign = await self._store.get(user.user_id, campaign_id)
        rows, total = await self._overviews.page(campaign.campaign_id, wanted, offset, limit)
        return AttemptPage(attempts=[AttemptView.of(row) for row in rows], total=total)

    async def cells(self, user: User, campaign_id: str, wanted: AttemptFilter, offset: int, limit: int) -> list[Cell]:
        campaign = await self._store.get(user.user_id, campaign_id)
        return await self._overviews.cells(campaign.campaign_id, wanted, offset, limit)

    async def attempt(self, user: User, campaign_id: str, attempt_id: str) -> AttemptView:
        campaign = await self._store.get(user.user_id, campaign_id)
        return AttemptView.of(await self._attempts.get(campaign.campaign_id, attempt_id))

    async def record(self, user: User, campaign_id: str, attempt_id: str) -> Record:
        attempt = await self.attempt(user, campaign_id, attempt_id)
        folder = AttemptFolder(self._home.attempt_folder(attempt.campaign_id, attempt.position))
        return Record(folder, attempt.question_id)
