"""Routes for whoever operates the server."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from control_plane.api.dependencies import Assay, SignedIn
from control_plane.upkeep.pruning import Pruned, PruneRequest, prune

router = APIRouter(tags=["upkeep"])


@router.get("/metrics")
async def metrics(assay: Assay, user: SignedIn) -> PlainTextResponse:
    """For Prometheus."""
    from control_plane.upkeep.metrics import scrape

    return PlainTextResponse(await scrape(user, assay.scheduler), media_type="text/plain; version=0.0.4")


@router.post("/prune")
async def prune_workspaces(assay: Assay, user: SignedIn, request: PruneRequest) -> Pruned:
    """Removes what old, scored attempts left besides their transcripts and submitted files."""
    return await prune(user, assay.home, assay.scheduler.campaigns, request)
