"""Public benchmarks."""

from fastapi import APIRouter
from fastapi.responses import FileResponse

from control_plane.api.dependencies import Assay, SignedIn
from control_plane.campaigns.views import CampaignView
from control_plane.public.models import PublicBenchmark
from control_plane.public.service import PublicRequest

router = APIRouter(prefix="/evaluations", tags=["public benchmarks"])


@router.get("/public-benchmarks")
async def benchmarks(assay: Assay, search: str = "", offline: bool = False) -> dict[str, list[PublicBenchmark]]:
    """With `offline`, only those that need nothing but the model."""
    return {"benchmarks": await assay.public.search(search, offline=offline)}


@router.post("/public-benchmarks", status_code=201)
async def launch(assay: Assay, user: SignedIn, request: PublicRequest) -> CampaignView:
    return await assay.public.launch(user, request)


@router.get("/campaigns/{campaign_id}/inspect-log", response_class=FileResponse)
async def inspect_log(assay: Assay, user: SignedIn, campaign_id: str) -> FileResponse:
    path = await assay.public.log(user, campaign_id)
    return FileResponse(path, filename=path.name)
