"""The form that starts an optimization, and its progress and verdict."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from control_plane.optimizing.split import MIN_QUESTIONS
from control_plane.pages.live import stream, wants_stream
from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/optimize")
async def optimize(screen: Screen, set_id: Annotated[str | None, Query(alias="set")] = None) -> Response:
    assay, user = screen.assay, screen.user
    return screen.show(
        "optimize",
        questions=(await assay.question_sets.get(user, set_id)).question_ids if set_id else [],
        sets=await assay.question_sets.visible(user),
        models=assay.setup.offered_models(),
        parallelism=assay.scheduler.max_concurrency,
        minimum=MIN_QUESTIONS,
        earlier=await assay.optimizations.errands.of_user(user),
    )


@router.get("/optimize/{optimization_id}")
async def optimization_page(screen: Screen, optimization_id: str) -> Response:
    async def gather() -> dict[str, Any]:
        return {"job": await screen.assay.optimizations.get(screen.user, optimization_id)}

    values = await gather()
    return stream(screen, "optimization", gather) if wants_stream(screen) else screen.show("optimization", **values)
