"""A campaign's scores, two campaigns compared, and a question's history."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import ValidationError

from assay_core.errors import InvalidInput
from assay_core.paging import Paged
from assay_core.validation import describe_errors
from control_plane.comparisons.explainer import ExplanationRequest
from control_plane.comparisons.views import GateRequest
from control_plane.comparisons.wording import p_value
from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/campaigns/{campaign_id}/scores")
async def scores_page(screen: Screen, campaign_id: str, paging: Paged) -> Response:
    return screen.show("scores", scores=await screen.assay.comparisons.scores(screen.user, campaign_id), paging=paging)


@router.get("/compare")
async def compare_page(
    screen: Screen, paging: Paged, baseline: str = "", candidate: str = "", margin: str = "", min_score: str = ""
) -> Response:
    assay, user = screen.assay, screen.user
    visible = await assay.campaigns.visible(user)
    baseline, candidate = [key and (await assay.campaigns.get(user, key)).campaign_id for key in (baseline, candidate)]
    offered = [
        one for one in visible if one.campaign_id in {baseline, candidate} or (one.started_at and not one.archived)
    ]
    gate = request = None
    if baseline and candidate:
        fields = {"baseline": baseline, "candidate": candidate, "margin": margin, "min_score": min_score}
        try:
            request = GateRequest.model_validate({name: value for name, value in fields.items() if value})
        except ValidationError as invalid:
            raise InvalidInput(f"{describe_errors(invalid.errors())}.") from None
        gate = await assay.comparisons.gate(user, request)
    return screen.show(
        "compare",
        offered=sorted(offered, key=lambda one: -one.created_at),
        baseline=baseline,
        candidate=candidate,
        gate=gate,
        bar=request,
        paging=paging,
        p_value=p_value,
    )


@router.get("/explain")
async def explain_page(screen: Screen, paging: Paged, request: Annotated[ExplanationRequest, Query()]) -> Response:
    found = await screen.assay.comparisons.explainer.explain(screen.user, request)
    return screen.show("explain", found=found, paging=paging)
