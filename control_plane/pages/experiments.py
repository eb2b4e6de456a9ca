"""Experiments, the form that launches a matrix, and a question set's score over time."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from assay_core.paging import Paged
from control_plane.campaigns.models import BASELINES, Configuration
from control_plane.experiments.charts import cost_chart, history_chart
from control_plane.pages.live import stream, wants_stream
from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/experiments")
async def experiment_list(screen: Screen, paging: Paged) -> Response:
    found = await screen.assay.experiments.visible(screen.user)
    return screen.show(
        "experiments", experiments=found[paging.offset :][: paging.limit], total=len(found), paging=paging
    )


@router.get("/matrix")
async def matrix(screen: Screen, set_id: Annotated[str | None, Query(alias="set")] = None) -> Response:
    assay = screen.assay
    questions = (await assay.question_sets.get(screen.user, set_id)).question_ids if set_id else []
    form = Configuration(max_parallelism=assay.scheduler.max_concurrency, question_ids=questions)
    agents = ["adk", *assay.settings().agents, *(one for one in BASELINES if one != "recorded")]
    return screen.show("matrix", form=form, models=assay.setup.offered_models(), agents=agents)


@router.get("/experiments/{name}")
async def experiment_page(screen: Screen, name: str, paging: Paged, owner: str | None = None) -> Response:
    experiments, user = screen.assay.experiments, screen.user

    async def gather() -> dict[str, Any]:
        experiment = await experiments.get(user, name, owner)
        return {"experiment": experiment, "chart": cost_chart(experiment), "paging": paging}

    if wants_stream(screen):
        await experiments.summary(user, name, owner)
        return stream(screen, "experiment", gather, lambda: experiments.summary(user, name, owner))
    return screen.show("experiment", **await gather())


@router.get("/sets/{set_id}/history")
async def history_page(screen: Screen, set_id: str) -> Response:
    chosen = await screen.assay.question_sets.get(screen.user, set_id)
    history = await screen.assay.experiments.history(screen.user, chosen)
    return screen.show("set_history", history=history, chart=history_chart(history))
