"""Batches of drafts that a model writes from documents."""

from typing import Any

from fastapi import APIRouter, Request

from assay_core.forms import form_schema
from control_plane.api.dependencies import Assay, SignedIn, Wait
from control_plane.api.uploads import read_upload
from control_plane.documents.models import (
    Application,
    Batch,
    BatchRequest,
    BatchView,
    CriteriaRequest,
    Plan,
    Review,
    ReviewRequest,
)
from control_plane.documents.reading import MAX_UPLOAD_BYTES

router = APIRouter(prefix="/document-batches", tags=["documents"])

_UPLOAD: dict[str, Any] = {"max_body_size": MAX_UPLOAD_BYTES, "openapi_extra": form_schema("options")}


@router.get("")
async def batches(assay: Assay, user: SignedIn) -> dict[str, list[Batch]]:
    return {"batches": await assay.documents.errands.of_user(user)}


@router.post("", status_code=201, **_UPLOAD)
async def start_batch(assay: Assay, user: SignedIn, request: Request) -> BatchView:
    """A multipart form: the files, and the JSON part `options`. The drafts are written after the reply."""
    async with read_upload(request, BatchRequest) as upload:
        return await assay.documents.start(user, *upload)


@router.post("/plan", **_UPLOAD)
async def plan_batch(assay: Assay, user: SignedIn, request: Request) -> Plan:
    """For the same form, the number of model calls and the cap. No model is called, and nothing is kept."""
    async with read_upload(request, BatchRequest) as upload:
        return await assay.documents.plan(user, *upload)


@router.get("/{batch_id}")
async def batch(assay: Assay, user: SignedIn, batch_id: str, wait: Wait = 0) -> BatchView:
    return await assay.documents.get(user, batch_id, wait)


@router.post("/{batch_id}/cancel")
async def cancel_batch(assay: Assay, user: SignedIn, batch_id: str) -> BatchView:
    return await assay.documents.cancel(user, batch_id)


@router.post("/{batch_id}/criteria", status_code=202)
async def write_criteria(assay: Assay, user: SignedIn, batch_id: str, request: CriteriaRequest) -> BatchView:
    """Writes judge criteria, and tries them on right and wrong answers. No draft changes yet."""
    return await assay.documents.write_criteria(user, batch_id, request)


@router.post("/{batch_id}/criteria/apply")
async def apply_criteria(assay: Assay, user: SignedIn, batch_id: str, request: Application | None = None) -> BatchView:
    return await assay.documents.apply_criteria(user, batch_id, force=bool(request and request.force))


@router.post("/{batch_id}/review")
async def review_batch(assay: Assay, user: SignedIn, batch_id: str, request: ReviewRequest) -> Review:
    """Approves, publishes or deletes drafts. `refused` says why any was left as it was."""
    return await assay.documents.review(user, batch_id, request)
