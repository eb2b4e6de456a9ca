"""The list of public benchmarks, and the form that runs one."""

from fastapi import APIRouter, Response

from assay_core.errors import InvalidInput
from assay_core.paging import Paged
from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/public")
async def benchmark_list(screen: Screen, paging: Paged, search: str = "", offline: bool = False) -> Response:
    try:
        found, missing = await screen.assay.public.search(search, offline=offline), None
    except InvalidInput as error:
        found, missing = [], str(error)
    shown = found[paging.offset :][: paging.limit]
    return screen.show(
        "public", benchmarks=shown, total=len(found), paging=paging, search=search, offline=offline, missing=missing
    )


@router.get("/public/{task}")
async def benchmark_page(screen: Screen, task: str) -> Response:
    assay = screen.assay
    return screen.show(
        "public_task",
        benchmark=await assay.public.get(task),
        may_run=assay.public.may_run(screen.user, task),
        models=assay.setup.offered_models(),
    )
