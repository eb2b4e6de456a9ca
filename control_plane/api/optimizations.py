"""Searches for a better instruction."""

from fastapi import APIRouter

from control_plane.api.dependencies import Assay, SignedIn, Wait
from control_plane.optimizing.models import Optimization, OptimizeRequest, Resumption

router = APIRouter(prefix="/evaluations/optimizations", tags=["optimizations"])


@router.get("")
async def optimizations(assay: Assay, user: SignedIn) -> dict[str, list[Optimization]]:
    return {"optimizations": await assay.optimizations.errands.of_user(user)}


@router.post("", status_code=201)
async def start_optimization(assay: Assay, user: SignedIn, request: OptimizeRequest) -> Optimization:
    return await assay.optimizations.start(user, request)


@router.get("/{optimization_id}")
async def optimization(assay: Assay, user: SignedIn, optimization_id: str, wait: Wait = 0) -> Optimization:
    return await assay.optimizations.get(user, optimization_id, wait)


@router.post("/{optimization_id}/resume")
async def resume_optimization(
    assay: Assay, user: SignedIn, optimization_id: str, request: Resumption | None = None
) -> Optimization:
    """Goes on from the last finished step. `max_cost_usd` replaces the cap."""
    return await assay.optimizations.resume(user, optimization_id, request or Resumption())


@router.post("/{optimization_id}/cancel")
async def cancel_optimization(assay: Assay, user: SignedIn, optimization_id: str) -> Optimization:
    return await assay.optimizations.cancel(user, optimization_id)
