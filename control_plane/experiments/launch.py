"""Starts several campaigns on the same frozen questions, once all of them have passed their checks."""

from collections.abc import Sequence
from contextlib import suppress

from assay_core.errors import AssayError, Conflict
from assay_core.protocol import Run
from control_plane.accounts import User
from control_plane.campaigns.launcher import Together
from control_plane.campaigns.models import CampaignRequest
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.views import CampaignView


async def launch_together(campaigns: Campaigns, user: User, requests: Sequence[CampaignRequest]) -> list[CampaignView]:
    """If one is refused, none is kept, and the error names it."""
    drafts: list[CampaignView] = []
    checking: str | None = None

    # Each start waits, checked and not yet running, inside which the next is made. A refusal unwinds them all.
    async def start(waiting: Sequence[CampaignView], like: Run | None) -> None:
        nonlocal checking
        if waiting:
            checking = waiting[-1].label
            together = Together(like, lambda run: start(waiting[:-1], like or run))
            await campaigns.start(user, waiting[-1].campaign_id, together=together)

    try:
        for request in requests:
            checking = request.label
            drafts.append(await campaigns.create(user, request))
        await start(drafts, None)
    except AssayError as error:
        for draft in drafts:
            # One that runs already, as when the disk fills at this very moment, is left for its owner to see.
            with suppress(Conflict):
                await campaigns.delete(user, draft.campaign_id)
        error.args = (f"Variant {checking}: {error}",)
        raise
    return [await campaigns.get(user, draft.campaign_id) for draft in drafts]
