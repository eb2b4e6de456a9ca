"""Generating drafts, and the templates and generators that it is done with."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from assay_core.errors import BadRequest, InvalidInput, TooLarge
from assay_core.forms import form_schema
from assay_core.submission import MAX_ARTIFACT_BYTES
from assay_core.validation import describe_errors
from control_plane.api.dependencies import Assay, SignedIn
from control_plane.api.drafts import DRAFTS
from control_plane.authoring.files import MAX_FILES, MAX_TOTAL_BYTES
from control_plane.authoring.generation import GenerateRequest, NothingExtracted, blank_form
from control_plane.authoring.generators import GENERATORS
from control_plane.authoring.templates import TemplateDetail, TemplateSummary
from control_plane.authoring.views import DraftView

router = APIRouter(tags=["drafts"])
_TEMPLATES = "/evaluation-question-templates"
RawTemplate = Annotated[dict[str, Any], Body(embed=True)]
Generated = DraftView | NothingExtracted


def _with_status(response: Response, result: Generated) -> Generated:
    response.status_code = 201 if isinstance(result, DraftView) else 200
    return result


@router.post("/sessions/{session_id}" + DRAFTS, status_code=201)
async def draft_from_session(
    assay: Assay, user: SignedIn, response: Response, session_id: str, request: GenerateRequest | None = None
) -> Generated:
    """200 if there is nothing to make a question of."""
    recording = await assay.generating.session(user, session_id)
    return _with_status(response, await assay.generating.generate(user, recording, request or GenerateRequest()))


@router.post("/evaluations/campaigns/{campaign_id}/attempts/{attempt_id}" + DRAFTS, status_code=201)
async def draft_from_attempt(
    assay: Assay,
    user: SignedIn,
    response: Response,
    campaign_id: str,
    attempt_id: str,
    request: GenerateRequest | None = None,
) -> Generated:
    recording = await assay.generating.attempt(user, campaign_id, attempt_id)
    return _with_status(response, await assay.generating.generate(user, recording, request or GenerateRequest()))


@router.post(
    "/adk-sessions" + DRAFTS, status_code=201, max_body_size=MAX_TOTAL_BYTES, openapi_extra=form_schema("session")
)
async def draft_from_upload(assay: Assay, user: SignedIn, response: Response, request: Request) -> Generated:
    """A multipart form: the file `session`, any files `inputs` and `outputs`, and the other routes' fields."""
    async with request.form(max_fields=16) as form:

        async def files(field: str) -> dict[str, bytes]:
            parts = [part for part in form.getlist(field) if isinstance(part, UploadFile) and part.filename]
            if len(parts) > MAX_FILES or any((part.size or 0) > MAX_ARTIFACT_BYTES for part in parts):
                raise TooLarge(f"`{field}` takes {MAX_FILES} files of {MAX_ARTIFACT_BYTES // 2**20} MiB at most.")
            return {str(part.filename): await part.read() for part in parts}

        if len(saved := await files("session")) != 1:
            raise BadRequest("Send the session's JSON as one file, in the part `session`.")
        try:
            wish = GenerateRequest.model_validate({name: value for name, value in form.items() if value})
        except ValidationError as invalid:
            raise InvalidInput(describe_errors(invalid.errors())) from None
        recording = await assay.generating.upload(
            user, saved.popitem()[1], await files("inputs"), await files("outputs")
        )
    return _with_status(response, await assay.generating.generate(user, recording, wish))


@router.post("/sessions/{session_id}/evaluation-question-draft", deprecated=True)
async def blank_draft(assay: Assay, user: SignedIn, session_id: str) -> dict[str, Any]:
    """An empty form with the session's evidence. No model is called, and nothing is saved."""
    recording = await assay.generating.session(user, session_id)
    return blank_form(recording, await asyncio.to_thread(assay.generating.evidence, recording))


@router.get("/session-question-generators")
async def generators(assay: Assay) -> dict[str, Any]:
    listed = [
        {"generator_id": key, "label": one.label, "description": one.description} for key, one in GENERATORS.items()
    ]
    return {"generators": listed, "selected_generator_id": assay.generating.default_generator}


@router.get(_TEMPLATES)
async def templates(assay: Assay, user: SignedIn) -> dict[str, list[TemplateSummary]]:
    return {"templates": await assay.templates.visible(user)}


@router.post(_TEMPLATES, status_code=201)
async def create_template(assay: Assay, user: SignedIn, template: RawTemplate) -> TemplateSummary:
    return await assay.templates.save(user, template)


@router.get(_TEMPLATES + "/{template_id}")
async def question_template(assay: Assay, user: SignedIn, template_id: str) -> TemplateDetail:
    return await assay.templates.get(user, template_id)


@router.put(_TEMPLATES + "/{template_id}")
async def change_template(assay: Assay, user: SignedIn, template_id: str, template: RawTemplate) -> TemplateSummary:
    """A new name changes the id."""
    return await assay.templates.save(user, template, template_id)


@router.delete(_TEMPLATES + "/{template_id}", status_code=204)
async def delete_template(assay: Assay, user: SignedIn, template_id: str) -> None:
    await assay.templates.delete(user, template_id)
