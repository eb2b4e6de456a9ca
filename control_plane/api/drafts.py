"""Drafts of questions."""

from typing import Annotated

from fastapi import APIRouter, Body, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from assay_core.drafting import Fault
from assay_core.errors import BadRequest
from assay_core.forms import form_schema, read_form
from assay_core.submission import MAX_ARTIFACT_BYTES
from control_plane.api.dependencies import Assay, SignedIn
from control_plane.api.records import download
from control_plane.authoring.generation import RefineRequest
from control_plane.authoring.publishing import OwnBank
from control_plane.authoring.views import DraftSummary, DraftView

router = APIRouter(tags=["drafts"])
DRAFTS = "/evaluation-question-drafts"
_ONE = DRAFTS + "/{draft_id}"


class Seen(BaseModel):
    content_hash: str | None = Field(default=None, description="If given, a draft that has changed since is a 409.")


class Edit(Seen):
    question_yaml: str


class ProofWish(BaseModel):
    answer: str | None = Field(default=None, max_length=200_000, description="A right one, in place of the source's.")


@router.get("/evaluation-benchmark-bank")
async def own_bank(assay: Assay, user: SignedIn) -> OwnBank:
    return await assay.drafts.publisher.own_bank(user)


@router.get(DRAFTS)
async def drafts(assay: Assay, user: SignedIn, batch_id: str | None = None) -> dict[str, list[DraftSummary]]:
    """The caller's own, and those that others share."""
    return {"drafts": await assay.drafts.visible(user, batch_id)}


@router.get(_ONE)
async def draft(assay: Assay, user: SignedIn, draft_id: str) -> DraftView:
    return await assay.drafts.get(user, draft_id)


@router.put(_ONE)
async def edit_draft(assay: Assay, user: SignedIn, draft_id: str, edit: Edit) -> DraftView:
    """Text that breaks the schema is saved, as `invalid`. Text that is no YAML mapping is refused."""
    return await assay.drafts.edit(user, draft_id, edit.question_yaml, edit.content_hash)


@router.patch(_ONE)
async def share_draft(
    assay: Assay, user: SignedIn, draft_id: str, shared: Annotated[bool, Body(embed=True)]
) -> DraftView:
    return await assay.drafts.share(user, draft_id, shared=shared)


@router.delete(_ONE, status_code=204)
async def delete_draft(assay: Assay, user: SignedIn, draft_id: str) -> None:
    await assay.drafts.delete(user, draft_id)


@router.post(_ONE + "/check")
async def check_draft(assay: Assay, user: SignedIn, draft_id: str, edit: Edit) -> dict[str, list[Fault]]:
    """The errors of a text, with their lines. Nothing is saved."""
    return {"faults": await assay.drafts.check(user, draft_id, edit.question_yaml)}


@router.post(_ONE + "/data-files", max_body_size=MAX_ARTIFACT_BYTES + 2**20, openapi_extra=form_schema("path"))
async def put_data_file(assay: Assay, user: SignedIn, draft_id: str, request: Request) -> DraftView:
    """A multipart form of `path` and one file."""
    await assay.drafts.own(user, draft_id)
    async with read_form(request, "path") as (path, files):
        if len(files) != 1:
            raise BadRequest("Send one file, with its `path`.")
        [(name, file)] = files.items()
        return await assay.drafts.put_file(user, draft_id, path or name, file.read())


@router.get(_ONE + "/data-files/{path:path}")
async def data_file(assay: Assay, user: SignedIn, draft_id: str, path: str) -> StreamingResponse:
    return download(iter([await assay.drafts.file(user, draft_id, path)]), path)


@router.delete(_ONE + "/data-files/{path:path}")
async def remove_data_file(assay: Assay, user: SignedIn, draft_id: str, path: str) -> DraftView:
    return await assay.drafts.remove_file(user, draft_id, path)


@router.post(_ONE + "/refine")
async def refine_draft(assay: Assay, user: SignedIn, draft_id: str, request: RefineRequest | None = None) -> DraftView:
    """The last of `refinements` holds the diff."""
    return await assay.generating.refine(user, draft_id, request or RefineRequest())


@router.post(_ONE + "/proof")
async def prove_draft(assay: Assay, user: SignedIn, draft_id: str, wish: ProofWish | None = None) -> DraftView:
    return await assay.drafts.prove(user, draft_id, wish.answer if wish else None)


@router.post(_ONE + "/approve")
async def approve_draft(assay: Assay, user: SignedIn, draft_id: str, seen: Seen | None = None) -> DraftView:
    return await assay.drafts.approve(user, draft_id, seen.content_hash if seen else None)


@router.post(_ONE + "/publish")
async def publish_draft(assay: Assay, user: SignedIn, draft_id: str) -> DraftView:
    return await assay.drafts.publish(user, draft_id)


@router.post(_ONE + "/export")
async def export_draft(assay: Assay, user: SignedIn, draft_id: str) -> DraftView:
    return await assay.drafts.export(user, draft_id)


@router.post(_ONE + "/revise", status_code=201)
async def revise_draft(assay: Assay, user: SignedIn, draft_id: str) -> DraftView:
    """A new draft, which replaces the published question when it is published."""
    return await assay.drafts.revise(user, draft_id)
