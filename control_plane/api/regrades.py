"""Regrades, their previews, and overrides."""

from fastapi import APIRouter

from control_plane.api.dependencies import Assay, SignedIn
from control_plane.campaigns.views import AttemptView, CampaignView
from control_plane.regrading.models import JuryAgreement, OverrideRequest, Preview, RegradeRequest

router = APIRouter(prefix="/evaluations", tags=["regrading"])


@router.post("/campaigns/{campaign_id}/regrade")
async def regrade(
    assay: Assay, user: SignedIn, campaign_id: str, request: RegradeRequest | None = None
) -> CampaignView:
    """Grades the stored submissions under the current rubric and judges. The campaign is `active` until that ends."""
    await assay.regrades.start(user, campaign_id, request or RegradeRequest())
    return await assay.campaigns.get(user, campaign_id)


@router.get("/regrade-preview")
async def preview(assay: Assay, user: SignedIn, campaign: str | None = None) -> Preview:
    """What regrading would do to each of the caller's campaigns. `campaign` narrows it to that one's questions."""
    return await assay.regrades.preview(user, campaign)


@router.post("/campaigns/{campaign_id}/attempts/{attempt_id}/overrides")
async def override(
    assay: Assay, user: SignedIn, campaign_id: str, attempt_id: str, request: OverrideRequest
) -> AttemptView:
    """Sets one criterion's verdict or, with `passed: null`, gives it back to the grader."""
    return await assay.regrades.override(user, campaign_id, attempt_id, request)


@router.get("/jury-agreement")
async def agreement(assay: Assay, user: SignedIn) -> JuryAgreement:
    """How often the jury, and each judge, agrees with the caller's overrides."""
    return await assay.regrades.agreement(user)
