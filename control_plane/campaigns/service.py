"""Everything that a user can do with campaigns. REST, the pages and the command line all come through here."""

import asyncio
import time
from collections.abc import Callable, Mapping
from uuid import uuid4

from assay_core.errors import AssayError, Conflict, InvalidInput
from assay_core.models.endpoint import PROVIDERS
from control_plane.accounts import User
from control_plane.attempt.folder import AttemptFolder
from control_plane.campaigns.event_log import read_events
from control_plane.campaigns.launcher import Launcher
from control_plane.campaigns.models import CampaignRequest, Configuration, Credentials, Summary
from control_plane.campaigns.scheduler import STOPPED, Scheduler
from control_plane.campaigns.states import LIVE_CAMPAIGNS, CampaignStatus
from control_plane.campaigns.views import AttemptView, CampaignDetail, CampaignView, EventPage
from control_plane.home import Home
from control_plane.model_choice import default_base_url
from control_plane.settings import Settings
from control_plane.store.attempts import AttemptStore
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
        self._credentials: dict[str, Credentials] = {}
        # By campaign: the summary, and the time until which it is good enough.
        self._live_summaries: dict[str, tuple[Summary, float]] = {}

    async def create(self, user: User, request: CampaignRequest) -> CampaignView:
        configuration = Configuration(**request.model_dump(include=set(Configuration.model_fields)))
        if configuration.baseline:
            model_name, configuration.base_url = configuration.agent, None
        elif not (model_name := request.model_name or self._settings().llm.model or ""):
            raise InvalidInput(
                "No model is named. Give one, such as `--model openai/gpt-5`, or store a default with "
                "`assay config set llm.model=...`. The agents `reference` and `noop` need none."
            )
        elif named := self._settings().models.get(model_name):
            configuration.named_model, model_name, configuration.base_url = model_name, named.model, named.base_url
        elif "base_url" not in request.model_fields_set and model_name.partition("/")[0] in PROVIDERS:
            configuration.base_url = default_base_url(model_name, self._settings(), self._environment)
        campaign = CampaignRow(
            campaign_id=uuid4().hex,
            owner_id=user.user_id,
            model_name=model_name,
            label=request.label,
            configuration=configuration,
        )
        await self._store.add(campaign)
        self._remember(campaign, request)
        return CampaignView.of(campaign, campaign.summary)

    async def start(self, user: User, campaign_id: str, credentials: Credentials | None = None) -> CampaignView:
        campaign = await self._store.get(user.user_id, campaign_id)
        # Shielded: a client that hangs up must not leave the campaign half started.
        await asyncio.shield(self._launcher.start(campaign, self._remember(campaign, credentials)))
        return await self.get(user, campaign.campaign_id)

    async def launch(self, user: User, request: CampaignRequest) -> CampaignView:
        """Create and start. A campaign that cannot start is not kept."""
        campaign = await self.create(user, request)
        try:
            return await self.start(user, campaign.campaign_id)
        except AssayError:
            await self._store.delete(campaign.campaign_id)
            self._credentials.pop(campaign.campaign_id, None)
            raise

    async def resume(self, user: User, campaign_id: str, credentials: Credentials | None = None) -> CampaignView:
        campaign = await self._store.get(user.user_id, campaign_id)
        if campaign.status == CampaignStatus.PAUSED:
            await asyncio.shield(self._launcher.resume(campaign, self._remember(campaign, credentials)))
        elif campaign.status not in {*LIVE_CAMPAIGNS, CampaignStatus.COMPLETED}:
            raise Conflict(f"Campaign {campaign.campaign_id} is {campaign.status}. Only a paused one can be resumed.")
        return await self.get(user, campaign.campaign_id)

    def _remember(self, campaign: CampaignRow, credentials: Credentials | None) -> Credentials:
        if credentials and credentials.api_key:
            self._credentials[campaign.campaign_id] = Credentials(api_key=credentials.api_key)
        return self._credentials.get(campaign.campaign_id, Credentials())

    async def cancel(self, user: User, campaign_id: str) -> CampaignDetail:
        campaign_id = (await self._store.get(user.user_id, campaign_id)).campaign_id
        await self._store.request_cancel(campaign_id)
        if not self._scheduler.cancel(campaign_id):
            await self._store.settle(campaign_id, STOPPED)
        return await self.detail(user, campaign_id)

    async def of_user(self, user: User) -> list[CampaignView]:
        return [await self._view(campaign) for campaign in await self._store.of_owner(user.user_id)]

    async def get(self, user: User, campaign_id: str, wait: float = 0) -> CampaignView:
        """With `wait`, returns when the campaign stops running or after that many seconds."""
        campaign = await self._store.get(user.user_id, campaign_id)
        if wait and campaign.status in LIVE_CAMPAIGNS:
            await self._scheduler.wait(campaign.campaign_id, wait)
            campaign = await self._store.get(user.user_id, campaign_id)
        return await self._view(campaign)

    async def _view(self, campaign: CampaignRow) -> CampaignView:
        if campaign.status not in LIVE_CAMPAIGNS:
            self._live_summaries.pop(campaign.campaign_id, None)
            return CampaignView.of(campaign, campaign.summary)
        summary, good_until = self._live_summaries.get(campaign.campaign_id, (campaign.summary, 0))
        if (began := time.monotonic()) >= good_until or not summary.attempts:
            summary = await self._store.summary(campaign.campaign_id)
            # However large the campaign and however many watch it, adding it up takes a tenth of the time at most.
            self._live_summaries[campaign.campaign_id] = summary, began + min(5, 10 * (time.monotonic() - began))
        return CampaignView.of(campaign, summary)

    async def detail(self, user: User, campaign_id: str) -> CampaignDetail:
        campaign_id = (await self._store.get(user.user_id, campaign_id)).campaign_id
        campaign, summary, rows = await self._store.with_attempts(campaign_id)
        attempts = await asyncio.to_thread(lambda: [AttemptView.of(row) for row in rows])
        return CampaignDetail.of(campaign, summary, attempts=attempts)

    async def attempts(self, user: User, campaign_id: str, offset: int, limit: int) -> list[AttemptView]:
        campaign = await self._store.get(user.user_id, campaign_id)
        return [AttemptView.of(row) for row in await self._attempts.page(campaign.campaign_id, offset, limit)]

    async def attempt(self, user: User, campaign_id: str, attempt_id: str) -> AttemptView:
        campaign = await self._store.get(user.user_id, campaign_id)
        return AttemptView.of(await self._attempts.get(campaign.campaign_id, attempt_id))

    async def events(self, user: User, campaign_id: str, attempt_id: str, after: int, limit: int) -> EventPage:
        campaign = await self._store.get(user.user_id, campaign_id)
        attempt = await self._attempts.get(campaign.campaign_id, attempt_id)
        folder = AttemptFolder(self._home.attempt_folder(attempt.campaign_id, attempt.position))
        return await asyncio.to_thread(read_events, folder.events, after, limit)
