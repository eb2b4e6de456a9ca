"""The launch form."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from control_plane.campaigns.models import Configuration
from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/launch")
async def launch(
    screen: Screen,
    again: str | None = None,
    set_id: Annotated[str | None, Query(alias="set")] = None,
    question: Annotated[list[str] | None, Query()] = None,
) -> Response:
    """Filled from a campaign, a set or some questions. With none of these, a script fills in the selection."""
    assay, user = screen.assay, screen.user
    models = assay.setup.offered_models()
    form = Configuration(max_parallelism=assay.scheduler.max_concurrency, question_ids=question or [])
    model, label = next(iter(models), ""), ""
    if again:
        earlier = await assay.campaigns.get(user, again)
        form, label = earlier.configuration, earlier.label or ""
        model = model if not form.calls_model else form.named_model or earlier.model_name
    elif set_id:
        chosen = await assay.question_sets.get(user, set_id)
        form.question_ids, label = chosen.question_ids, chosen.name
    cap = assay.scheduler.max_concurrency
    return screen.show(
        "launch", form=form, model=model, label=label, models=models, cap=cap, agents=assay.setup.offered_agents()
    )
