"""The campaign list, a campaign, and an attempt."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, BeforeValidator

from assay_core.paging import Paged
from control_plane.campaigns.overview import AttemptFilter
from control_plane.campaigns.states import LIVE_CAMPAIGNS, UNFINISHED_ATTEMPTS, CampaignStatus
from control_plane.campaigns.views import CampaignView
from control_plane.pages.live import stream, wants_stream
from control_plane.pages.records import Viewing, record_values
from control_plane.pages.screen import Screen

GRID_CELLS = 2000
_ORDERS: dict[str, Callable[[CampaignView], Any]] = {
    "newest": lambda campaign: -campaign.created_at,
    "oldest": lambda campaign: campaign.created_at,
    "name": lambda campaign: (campaign.label or campaign.model_name).casefold(),
    "score": lambda campaign: 1 if (score := campaign.result_summary.mean_score) is None else -score,
    "tokens": lambda campaign: -campaign.result_summary.usage.total_tokens,
}

router = APIRouter()


class Listing(BaseModel):
    scope: Literal["mine", "shared", "archived"] = "mine"
    q: str = ""
    status: Annotated[CampaignStatus | None, BeforeValidator(lambda text: text or None)] = None
    sort: Literal["newest", "oldest", "name", "score", "tokens"] = "newest"

    def shows(self, campaign: CampaignView) -> bool:
        words = f"{campaign.label or ''} {campaign.model_name} {campaign.campaign_id} {campaign.owner_id}".casefold()
        in_scope = self.scope == "shared" or campaign.archived == (self.scope == "archived")
        return in_scope and self.status in {None, campaign.status} and self.q.strip().casefold() in words


@router.get("/")
async def campaign_list(screen: Screen, paging: Paged, listing: Annotated[Listing, Depends()]) -> Response:
    async def gather() -> dict[str, Any]:
        campaigns = await screen.assay.campaigns.of_user(screen.user, shared=listing.scope == "shared")
        found = sorted(filter(listing.shows, campaigns), key=_ORDERS[listing.sort])
        shown = found[paging.offset :][: paging.limit]
        return {"campaigns": shown, "total": len(found), "listing": listing, "paging": paging}

    if wants_stream(screen):
        return stream(screen, "campaigns", gather)
    return screen.show("campaigns", **await gather(), statuses=list(CampaignStatus), orders=list(_ORDERS))


@router.get("/campaigns/{campaign_id}")
async def campaign_page(
    screen: Screen, campaign_id: str, paging: Paged, wanted: Annotated[AttemptFilter, Query()]
) -> Response:
    campaigns, user = screen.assay.campaigns, screen.user

    async def gather() -> dict[str, Any]:
        campaign = await campaigns.get(user, campaign_id)
        grid_start = paging.offset - paging.offset % GRID_CELLS
        return {
            "campaign": campaign,
            "summary": campaign.result_summary,
            "running": campaign.status in LIVE_CAMPAIGNS,
            "overview": await campaigns.overview(user, campaign_id),
            "found": await campaigns.attempts(user, campaign_id, wanted, paging.offset, paging.limit),
            "cells": await campaigns.cells(user, campaign_id, wanted, grid_start, GRID_CELLS),
            "grid_start": grid_start,
            "grid_size": GRID_CELLS,
            "wanted": wanted,
            "paging": paging,
        }

    if wants_stream(screen):
        await campaigns.get(user, campaign_id)
        return stream(screen, "campaign", gather, lambda: campaigns.revision(user, campaign_id))
    return screen.show("campaign", **await gather())


@router.get("/campaigns/{campaign_id}/attempts/{attempt_id}")
async def attempt_page(
    screen: Screen, campaign_id: str, attempt_id: str, viewing: Annotated[Viewing, Depends()]
) -> Response:
    campaigns, user = screen.assay.campaigns, screen.user
    record = await campaigns.record(user, campaign_id, attempt_id)

    async def gather() -> dict[str, Any]:
        attempt = await campaigns.attempt(user, campaign_id, attempt_id)
        return {
            "campaign": await campaigns.get(user, campaign_id),
            "attempt": attempt,
            "listing": await record.listing(),
            "api": f"/api/evaluations/campaigns/{attempt.campaign_id}/attempts/{attempt.attempt_id}",
            "path": viewing.file or next(iter((attempt.result or {}).get("artifacts", [])), None),
        }

    async def revision() -> object:
        return (await campaigns.attempt(user, campaign_id, attempt_id)).updated_at, (await record.events(0, 0)).total

    if wants_stream(screen):
        return stream(screen, "attempt", gather, revision, record)
    values = await gather()
    unfinished = values["attempt"].status in UNFINISHED_ATTEMPTS
    shown = await record_values(record, viewing, from_end=unfinished, first_file=values["path"])
    return screen.show("attempt", **values | shown)
