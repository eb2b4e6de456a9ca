"""Picks up after a control plane that stopped or was killed."""

from contextlib import closing

from assay_core.errors import AssayError
from control_plane.accounts import Accounts
from control_plane.attempt.folder import AttemptFolder
from control_plane.campaigns.scheduler import STOPPED
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.states import LIVE_CAMPAIGNS, AttemptStatus, CampaignStatus
from control_plane.home import Home
from control_plane.records.event_log import EventLog
from control_plane.store.attempts import AttemptStore
from control_plane.store.campaigns import CampaignStore
from control_plane.store.public import PublicStore
from control_plane.store.regrades import INTERRUPTED, RegradeStore


async def settle_stranded(home: Home, store: CampaignStore) -> None:
    """Whoever holds the home's lock knows that nothing else is running, whatever the database says."""
    for campaign in await store.in_states(LIVE_CAMPAIGNS):
        if campaign.configuration.public:
            await PublicStore(store.database).fail(campaign.campaign_id, STOPPED)
        elif campaign.regrade and campaign.regrade.state == "running":
            stopped = campaign.regrade.model_copy(update={"error": INTERRUPTED})
            await RegradeStore(store.database).finish(campaign.campaign_id, stopped)
        elif campaign.status == CampaignStatus.STARTING:
            await store.move(campaign.campaign_id, CampaignStatus.DRAFT, error=STOPPED, interrupted=True)
        else:
            await _count_spend(home, AttemptStore(store.database), campaign.campaign_id)
            await store.settle(campaign.campaign_id, STOPPED, interrupted=True)


async def _count_spend(home: Home, attempts: AttemptStore, campaign_id: str) -> None:
    """What an attempt spent while it ran is in its log alone."""
    for attempt in await attempts.unfinished(campaign_id):
        if attempt.status in {AttemptStatus.RUNNING, AttemptStatus.CANCELLING}:
            events = AttemptFolder(home.attempt_folder(campaign_id, attempt.position)).events
            if events.exists():
                with closing(EventLog(events)) as log:
                    await attempts.move(campaign_id, attempt.attempt_id, AttemptStatus(attempt.status), **log.spend)


async def resume_interrupted(store: CampaignStore, campaigns: Campaigns, accounts: Accounts) -> None:
    """A campaign that paused for any other reason waits for a person."""
    for campaign in await store.in_states([CampaignStatus.PAUSED, CampaignStatus.DRAFT]):
        if campaign.interrupted:
            try:
                await campaigns.go_on_after_restart(await accounts.acting_for(campaign.owner_id), campaign)
            except AssayError as error:
                await store.note(campaign.campaign_id, error=f"{STOPPED} It could not go on by itself: {error}")
