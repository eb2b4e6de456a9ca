"""Campaigns and their attempts."""

from typing import Annotated

from fastapi import APIRouter, Query

from control_plane.api.dependencies import Assay, SignedIn
from control_plane.campaigns.models import CampaignRequest, Credentials
from control_plane.campaigns.views import AttemptView, CampaignDetail, CampaignView, EventPage

router = APIRouter(prefix="/evaluations/campaigns", tags=["campaigns"])


@router.get("")
async def campaigns(assay: Assay, user: SignedIn) -> dict[str, list[CampaignView]]:
    return {"campaigns": await assay.campaigns.of_user(user)}


@router.post("", status_code=201)
async def create(assay: Assay, user: SignedIn, request: CampaignRequest, start: bool = False) -> CampaignView:
    """Creates a draft or, with `start=true`, a running campaign. One that cannot start is then not kept."""
    return await (assay.campaigns.launch if start else assay.campaigns.create)(user, request)


@router.get("/{campaign_id}")
async def campaign(assay: Assay, user: SignedIn, campaign_id: str) -> CampaignDetail:
    return await assay.campaigns.detail(user, campaign_id)


@router.get("/{campaign_id}/progress")
async def progress(
    assay: Assay, user: SignedIn, campaign_id: str, wait: Annotated[float, Query(ge=0, le=60)] = 0
) -> CampaignView:
    """The campaign without its attempts. With `wait`, answers when it stops running or after that many seconds."""
    return await assay.campaigns.get(user, campaign_id, wait)


@router.post("/{campaign_id}/start")
async def start(assay: Assay, user: SignedIn, campaign_id: str, credentials: Credentials | None = None) -> CampaignView:
    return await assay.campaigns.start(user, campaign_id, credentials)


@router.post("/{campaign_id}/resume")
async def resume(
    assay: Assay, user: SignedIn, campaign_id: str, credentials: Credentials | None = None
) -> CampaignView:
    return await assay.campaigns.resume(user, campaign_id, credentials)


@router.post("/{campaign_id}/cancel")
async def cancel(assay: Assay, user: SignedIn, campaign_id: str) -> CampaignDetail:
    return await assay.campaigns.cancel(user, campaign_id)


@router.get("/{campaign_id}/attempts/{attempt_id}")
async def attempt(assay: Assay, user: SignedIn, campaign_id: str, attempt_id: str) -> AttemptView:
    return await assay.campaigns.attempt(user, campaign_id, attempt_id)


@router.get("/{campaign_id}/attempts/{attempt_id}/events", response_model_exclude_none=True)
async def events(
    assay: Assay,
    user: SignedIn,
    campaign_id: str,
    attempt_id: str,
    after: Annotated[int, Query(ge=0, le=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=2000)] = 200,
) -> EventPage:
    """The first `limit` events after sequence number `after`."""
    return await assay.campaigns.events(user, campaign_id, attempt_id, after, limit)
