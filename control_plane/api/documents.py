"""Batches of drafts that a model writes from documents."""

from fastapi import APIRouter, Request
from pydantic import ValidationError

from assay_core.errors import InvalidInput
from assay_core.forms import form_schema, read_form
from assay_core.validation import describe_errors
from control_plane.api.dependencies import Assay, SignedIn, Wait
from control_plane.documents.models import (
    Application,
    Batch,
    BatchRequest,
    BatchView,
    CriteriaRequest,
    Review,
    ReviewRequest,
)
from control_plane.documents.reading import MAX_UPLOAD_BYTES

router = APIRouter(prefix="/document-batches", tags=["documents"])


@router.get("")
async def batches(assay: Assay, user: SignedIn) -> dict[str, list[Batch]]:
    return {"batches": await assay.documents.errands.of_user(user)}


@router.post("", status_code=201, max_body_size=MAX_UPLOAD_BYTES, openapi_extra=form_schema("options"))
async def start_batch(assay: Assay, user: SignedIn, request: Request) -> BatchView:
    """A multipart form: the files, and the JSON part `options`. The drafts are written after the reply."""
    async with read_form(request, "options") as (text, files):
        try:
            options = BatchRequest.model_validate_json(text or "{}")
        except ValidationError as invalid:
            raise InvalidInput(f"The options are not valid: {describe_errors(invalid.errors())}.") from None
        return await assay.documents.start(user, files, options)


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
