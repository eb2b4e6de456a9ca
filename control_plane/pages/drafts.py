"""Drafts, the form that generates one, and templates."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Response
from pydantic import ValidationError

from assay_core.paging import Paged
from assay_core.question import Question
from control_plane.authoring.generators import GENERATORS
from control_plane.authoring.models import LOCKED
from control_plane.pages.screen import Screen

router = APIRouter()


async def _pickers(screen: Screen) -> dict[str, Any]:
    assay = screen.assay
    return {
        "templates": {one.template_id: one.name for one in await assay.templates.visible(screen.user)},
        "generators": GENERATORS,
        "default_generator": assay.generating.default_generator,
        "models": assay.setup.offered_models(),
        "has_default_model": bool(assay.settings().llm.model),
    }


@router.get("/drafts")
async def draft_list(screen: Screen, paging: Paged, batch: str | None = None) -> Response:
    drafts = await screen.assay.drafts.visible(screen.user, batch)
    return screen.show("drafts", drafts=drafts[paging.offset :][: paging.limit], total=len(drafts), paging=paging)


@router.get("/drafts/new")
async def generate(
    screen: Screen, session: str | None = None, campaign: str = "", attempt: str | None = None
) -> Response:
    """From a session, an attempt, or else an upload."""
    assay, user, route, subject = screen.assay, screen.user, "adk-sessions", None
    if session:
        found = await assay.sessions.get(user, session)
        route, subject = f"sessions/{found.session_id}", f"the session “{found.title or 'New session'}”"
    elif attempt:
        one = await assay.campaigns.attempt(user, campaign, attempt)
        route = f"evaluations/campaigns/{one.campaign_id}/attempts/{quote(one.attempt_id)}"
        subject = f"the attempt at {one.question_id}"
    return screen.show("generate", route=route, subject=subject, **await _pickers(screen))


@router.get("/drafts/{draft_id}")
async def draft_page(screen: Screen, draft_id: str) -> Response:
    draft, question = await screen.assay.drafts.get(screen.user, draft_id), None
    with suppress(ValidationError):
        question = Question.model_validate(draft.question)
    own = draft.owner_id == screen.user.user_id
    can = {"own": own, "editable": own and draft.status not in LOCKED}
    can["exportable"] = bool(screen.assay.settings().benchmark.question_bank_root)
    return screen.show("draft", draft=draft, question=question, **can, **await _pickers(screen))


@router.get("/templates")
async def template_list(screen: Screen) -> Response:
    return screen.show("templates", templates=await screen.assay.templates.visible(screen.user))


@router.get("/templates/{template_id}")
async def template_page(screen: Screen, template_id: str) -> Response:
    shown = await screen.assay.templates.get(screen.user, template_id)
    return screen.show("template", shown=shown, verifiers=await screen.assay.drafts.examiner.verifiers())
