"""Campaigns and their attempts."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from control_plane.api.dependencies import Assay, SignedIn, Wait
from control_plane.api.records import add_record_routes
from control_plane.campaigns.models import CampaignChange, CampaignRequest, Continuation, Credentials
from control_plane.campaigns.overview import AttemptFilter, Overview
from control_plane.campaigns.views import AttemptPage, AttemptView, CampaignDetail, CampaignView
from control_plane.records.record import Record

router = APIRouter(prefix="/evaluations/campaigns", tags=["campaigns"])


class AttemptQuery(AttemptFilter):
    offset: int = Field(default=0, ge=0, le=2**31)
    limit: int = Field(default=100, ge=1, le=1000)


@router.get("")
async def campaigns(assay: Assay, user: SignedIn, shared: bool = False) -> dict[str, list[CampaignView]]:
    """The caller's own or, with `shared=true`, those that others share."""
    return {"campaigns": await assay.campaigns.of_user(user, shared=shared)}


@router.post("", status_code=201)
async def create(assay: Assay, user: SignedIn, request: CampaignRequest, start: bool = False) -> CampaignView:
    """Creates a draft or, with `start=true`, a running campaign. One that cannot start is then not kept."""
    return await (assay.campaigns.launch if start else assay.campaigns.create)(user, request)


@router.get("/{campaign_id}", response_model=CampaignDetail)
async def campaign(assay: Assay, user: SignedIn, campaign_id: str) -> Response:
    return Response(await assay.campaigns.detail_json(user, campaign_id), media_type="application/json")


@router.patch("/{campaign_id}")
async def change(assay: Assay, user: SignedIn, campaign_id: str, change: CampaignChange) -> CampaignView:
    return await assay.campaigns.change(user, campaign_id, change)


@router.delete("/{campaign_id}", status_code=204)
async def delete(assay: Assay, user: SignedIn, campaign_id: str) -> None:
    """With its attempts, transcripts and files, for good."""
    await assay.campaigns.delete(user, campaign_id)


@router.get("/{campaign_id}/overview")
async def overview(assay: Assay, user: SignedIn, campaign_id: str) -> Overview:
    return await assay.campaigns.overview(user, campaign_id)


@router.get("/{campaign_id}/progress")
async def progress(assay: Assay, user: SignedIn, campaign_id: str, wait: Wait = 0) -> CampaignView:
    """The campaign without its attempts. With `wait`, answers when it stops running or after that many seconds."""
    return await assay.campaigns.get(user, campaign_id, wait)


@router.post("/{campaign_id}/start")
async def start(assay: Assay, user: SignedIn, campaign_id: str, credentials: Credentials | None = None) -> CampaignView:
    return await assay.campaigns.start(user, campaign_id, credentials)


@router.post("/{campaign_id}/resume")
async def resume(assay: Assay, user: SignedIn, campaign_id: str, request: Continuation | None = None) -> CampaignView:
    return await assay.campaigns.resume(user, campaign_id, request)


@router.post("/{campaign_id}/retry")
async def retry(assay: Assay, user: SignedIn, campaign_id: str, request: Continuation | None = None) -> CampaignView:
    """Redoes the attempts that have no score, or only their grading where only that failed."""
    return await assay.campaigns.retry(user, campaign_id, request)


@router.post("/{campaign_id}/cancel", response_model=CampaignDetail)
async def cancel(assay: Assay, user: SignedIn, campaign_id: str) -> Response:
    await assay.campaigns.cancel(user, campaign_id)
    return await campaign(assay, user, campaign_id)


@router.get("/{campaign_id}/attempts")
async def attempts(
    assay: Assay, user: SignedIn, campaign_id: str, query: Annotated[AttemptQuery, Query()]
) -> AttemptPage:
    return await assay.campaigns.attempts(user, campaign_id, query, query.offset, query.limit)


@router.get("/{campaign_id}/attempts/{attempt_id}")
async def attempt(assay: Assay, user: SignedIn, campaign_id: str, attempt_id: str) -> AttemptView:
    return await assay.campaigns.attempt(user, campaign_id, attempt_id)


async def attempt_record(assay: Assay, user: SignedIn, campaign_id: str, attempt_id: str) -> Record:
    return await assay.campaigns.record(user, campaign_id, attempt_id)


add_record_routes(router, "/{campaign_id}/attempts/{attempt_id}", attempt_record)
