"""Data sets. Each route takes a multipart form: one file, and the JSON part `options`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, BinaryIO

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from assay_core.errors import InvalidInput
from assay_core.forms import form_schema
from control_plane.api.dependencies import Assay, SignedIn
from control_plane.api.records import download
from control_plane.api.uploads import read_upload
from control_plane.datasets.options import ImportOptions, Published, Report
from control_plane.datasets.table import MAX_FILE_BYTES

router = APIRouter(prefix="/datasets", tags=["datasets"])

_UPLOAD: dict[str, Any] = {"max_body_size": MAX_FILE_BYTES + 2**20, "openapi_extra": form_schema("options")}


@asynccontextmanager
async def _upload(request: Request) -> AsyncIterator[tuple[BinaryIO, str, ImportOptions]]:
    async with read_upload(request, ImportOptions) as (files, options):
        if len(files) != 1:
            raise InvalidInput("Send one CSV, TSV, XLSX, JSON or JSONL file in a multipart form.")
        [(name, file)] = files.items()
        yield file, name, options


@router.post("/preview", **_UPLOAD)
async def preview_dataset(assay: Assay, request: Request) -> Report:
    """The columns, their roles and the first questions. `problem` says what stands in the way of a bank."""
    async with _upload(request) as upload:
        return await assay.datasets.preview(*upload)


@router.post("/download", **_UPLOAD)
async def download_dataset(assay: Assay, request: Request) -> StreamingResponse:
    """The bank's folder as a ZIP archive."""
    async with _upload(request) as upload:
        name, content = await assay.datasets.archive(*upload)
    return download(iter([content]), name)


@router.post("/publish", status_code=201, **_UPLOAD)
async def publish_dataset(assay: Assay, user: SignedIn, request: Request) -> Published:
    """Puts the questions into the caller's bank, and starts a campaign that grades any recorded answers."""
    async with _upload(request) as upload:
        return await assay.datasets.publish(user, *upload)
