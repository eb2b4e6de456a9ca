"""Picks up after a control plane that stopped or was killed."""

from assay_core.errors import AssayError
from control_plane.campaigns.launcher import Launcher
from control_plane.campaigns.models import Credentials
from control_plane.campaigns.scheduler import STOPPED
from control_plane.campaigns.states import LIVE_CAMPAIGNS, CampaignStatus
from control_plane.store.campaigns import CampaignStore


async def settle_stranded(store: CampaignStore) -> None:
    """Whoever holds the home's lock knows that nothing else is running, whatever the database says."""
    for campaign in await store.in_states(LIVE_CAMPAIGNS):
        if campaign.status == CampaignStatus.STARTING:
            await store.move(campaign.campaign_id, CampaignStatus.DRAFT, error=STOPPED)
        else:
            await store.settle(campaign.campaign_id, STOPPED, interrupted=True)


async def resume_interrupted(store: CampaignStore, launcher: Launcher) -> None:
    """A campaign that paused for any other reason waits for a person."""
    for campaign in await store.in_states([CampaignStatus.PAUSED]):
        if campaign.interrupted:
            try:
                await launcher.resume(campaign, Credentials())
            except AssayError as error:
                await store.note(campaign.campaign_id, error=f"{STOPPED} It could not go on by itself: {error}")
