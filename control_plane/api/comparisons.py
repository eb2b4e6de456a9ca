"""Scores, comparisons, explanations, gates and forecasts. None of them changes anything."""

from typing import Annotated

from fastapi import APIRouter, Query

from control_plane.api.dependencies import Assay, SignedIn
from control_plane.campaigns.models import CampaignRequest
from control_plane.comparisons.explainer import Explanation, ExplanationRequest
from control_plane.comparisons.forecast import Forecast
from control_plane.comparisons.views import CampaignScores, Comparison, Gate, GateRequest

router = APIRouter(prefix="/evaluations", tags=["comparisons"])


@router.get("/campaigns/{campaign_id}/scores")
async def scores(assay: Assay, user: SignedIn, campaign_id: str) -> CampaignScores:
    return await assay.comparisons.scores(user, campaign_id)


@router.get("/compare")
async def compare(assay: Assay, user: SignedIn, baseline: str, candidate: str) -> Comparison:
    """`verdict` is null where `obstacles` says why there can be none."""
    return await assay.comparisons.compare(user, baseline, candidate)


@router.get("/explain")
async def explain(assay: Assay, user: SignedIn, request: Annotated[ExplanationRequest, Query()]) -> Explanation:
    """A question's history, and where two attempts at it part."""
    return await assay.comparisons.explainer.explain(user, request)


@router.get("/gate")
async def gate(assay: Assay, user: SignedIn, request: Annotated[GateRequest, Query()]) -> Gate:
    """Answers 200 whether or not the candidate passes: see `status`."""
    return await assay.comparisons.gate(user, request)


@router.post("/forecast")
async def forecast(assay: Assay, user: SignedIn, request: CampaignRequest) -> Forecast:
    """Takes the request that would create a campaign, and creates none."""
    return await assay.forecasts.forecast(user, request)
