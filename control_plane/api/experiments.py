"""Experiments, and the score over time on a question set."""

from fastapi import APIRouter

from control_plane.api.dependencies import Assay, SignedIn
from control_plane.experiments.matrix import MatrixRequest
from control_plane.experiments.views import Experiment, ExperimentChange, ExperimentSummary, History

router = APIRouter(prefix="/evaluations", tags=["experiments"])


@router.get("/experiments")
async def experiments(assay: Assay, user: SignedIn) -> dict[str, list[ExperimentSummary]]:
    return {"experiments": await assay.experiments.visible(user)}


@router.post("/experiments", status_code=201)
async def launch(assay: Assay, user: SignedIn, matrix: MatrixRequest) -> ExperimentSummary:
    """Starts a campaign for each variant, on the same frozen questions. If one is refused, none is kept."""
    return await assay.experiments.launch(user, matrix)


@router.get("/experiments/{name}")
async def experiment(assay: Assay, user: SignedIn, name: str, owner: str | None = None) -> Experiment:
    """The caller's own or, with `owner`, the campaigns that this user shares under the name."""
    return await assay.experiments.get(user, name, owner)


@router.patch("/experiments/{name}")
async def change(assay: Assay, user: SignedIn, name: str, change: ExperimentChange) -> ExperimentSummary:
    return await assay.experiments.change(user, name, change)


@router.post("/experiments/{name}/cancel")
async def cancel(assay: Assay, user: SignedIn, name: str) -> ExperimentSummary:
    return await assay.experiments.cancel(user, name)


@router.get("/question-sets/{set_id}/history")
async def history(assay: Assay, user: SignedIn, set_id: str) -> History:
    return await assay.experiments.history(user, await assay.question_sets.get(user, set_id))
