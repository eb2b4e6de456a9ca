"""Exports of a campaign, and the import of bundles."""

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile

from assay_core.errors import InvalidInput
from control_plane.api.dependencies import Assay, SignedIn
from control_plane.api.records import download
from control_plane.campaigns.views import CampaignView
from control_plane.export.bundle_reader import MAX_BUNDLE_BYTES
from control_plane.export.formats import Format
from control_plane.export.service import BucketRequest, Exported

router = APIRouter(prefix="/evaluations", tags=["exports"])

_FORM = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}


@router.get("/campaigns/{campaign_id}/export")
async def export(assay: Assay, user: SignedIn, campaign_id: str, format: Format = Format.CSV) -> StreamingResponse:
    made = await assay.exports.export(user, campaign_id, format)
    return download(made.content, format.file_name(made.campaign_id))


@router.post("/exports", status_code=201)
async def export_to_bucket(assay: Assay, user: SignedIn, request: BucketRequest) -> Exported:
    """Writes an export to a bucket, with the server's credentials. For admins."""
    return await assay.exports.to_bucket(user, request)


@router.post(
    "/bundles",
    status_code=201,
    max_body_size=MAX_BUNDLE_BYTES,
    openapi_extra={"requestBody": {"content": {"multipart/form-data": {"schema": _FORM}}}},
)
async def import_bundle(assay: Assay, user: SignedIn, request: Request) -> CampaignView:
    """Adds a bundle's campaign to the caller's, as a record that cannot be run."""
    # Read here and not as a parameter, so that nothing is stored for a caller who is not signed in.
    async with request.form(max_files=1, max_fields=1) as form:
        if not isinstance(upload := form.get("file"), UploadFile):
            raise InvalidInput("Send the bundle as the part `file` of a multipart form.")
        return await assay.exports.import_bundle(user, upload.file)
