"""The transcript and files of an attempt or a session."""

from collections.abc import Awaitable, Callable, Iterator
from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from assay_core.submission import MAX_ARTIFACT_BYTES
from control_plane.api.dependencies import Assay
from control_plane.records.files import FileListing, chunks
from control_plane.records.previews import IMAGE_TYPES
from control_plane.records.record import Record
from control_plane.records.structures import StructureView
from control_plane.records.transcripts import EventPage


def download(content: Iterator[bytes], path: str) -> StreamingResponse:
    """Whatever an agent or an author put in a file, a browser saves it or shows it as an image, and never runs it."""
    file = PurePosixPath(path)
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    media_type = IMAGE_TYPES.get(file.suffix.lower(), "application/octet-stream")
    return StreamingResponse(content, headers=headers, media_type=media_type)


def add_record_routes(router: APIRouter, prefix: str, find: Callable[..., Awaitable[Record]]) -> None:
    """`find` is a dependency that takes the prefix's parameters, and refuses whoever may not read the record."""
    found = Depends(find)

    @router.get(f"{prefix}/events", response_model_exclude_none=True)
    async def events(
        record: Annotated[Record, found],
        after: Annotated[int, Query(ge=0, le=2**31)] = 0,
        limit: Annotated[int, Query(ge=1, le=2000)] = 200,
    ) -> EventPage:
        """The first `limit` events after sequence number `after`."""
        return await record.events(after, limit)

    @router.get(f"{prefix}/files")
    async def files(record: Annotated[Record, found]) -> FileListing:
        return await record.listing()

    @router.get(f"{prefix}/files/{{path:path}}")
    async def file(record: Annotated[Record, found], path: str) -> StreamingResponse:
        return download(chunks(record.files.open(path)), path)

    @router.get(f"{prefix}/archive")
    async def archive(record: Annotated[Record, found]) -> StreamingResponse:
        """Every file, as a ZIP archive."""
        return download(record.files.archive(), f"{record.name}.zip")

    @router.get(f"{prefix}/structures/{{path:path}}")
    async def structure(assay: Assay, record: Annotated[Record, found], path: str) -> StructureView:
        return await assay.structures.read(path, await record.start_of(path, MAX_ARTIFACT_BYTES + 1))
