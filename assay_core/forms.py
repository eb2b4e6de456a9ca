"""Multipart forms of one JSON part and some files, streamed to disk and refused as soon as they pass a limit."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, BinaryIO

from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from assay_core.errors import BadRequest, TooLarge
from assay_core.paths import relative_path
from assay_core.submission import MAX_ARTIFACT_BYTES, MAX_ARTIFACTS, MAX_META_BYTES

MAX_FORM_BYTES = MAX_ARTIFACTS * (MAX_ARTIFACT_BYTES + 2**14) + MAX_META_BYTES


def form_schema(json_part: str) -> dict[str, Any]:
    """For OpenAPI, since a route that streams its form declares no parameter for it."""
    files = {
        "type": "array",
        "items": {"type": "string", "contentMediaType": "application/octet-stream", "format": "binary"},
    }
    schema = {"type": "object", "properties": {json_part: {"type": "string"}, "files": files}}
    return {"requestBody": {"content": {"multipart/form-data": {"schema": schema}}}}


class _BoundedParser(MultiPartParser):
    """Starlette bounds text parts only, and reports every limit as a malformed request."""

    _ended = False

    async def parse(self) -> FormData:
        form = await super().parse()
        # Starlette takes a form that was cut short, and what is left of it would be graded as the agent's work.
        if not self._ended:
            await form.close()
            raise MultiPartException("It ends before its closing boundary.")
        return form

    def on_end(self) -> None:
        self._ended = True

    def on_part_begin(self) -> None:
        super().on_part_begin()
        self._part_bytes = 0

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        self._part_bytes += end - start
        file = self._current_part.file
        limit = MAX_ARTIFACT_BYTES if file else MAX_META_BYTES
        if self._part_bytes > limit:
            raise TooLarge(f"{file.filename if file else self._current_part.field_name} is over {limit // 2**20} MiB.")
        super().on_part_data(data, start, end)

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if self._current_files > MAX_ARTIFACTS:
            raise TooLarge(f"A request takes at most {MAX_ARTIFACTS} files.")


@asynccontextmanager
async def read_form(request: Request, json_part: str) -> AsyncIterator[tuple[str | None, dict[str, BinaryIO]]]:
    """The text of `json_part`, and every other file by the relative path that is its file name."""
    form = await _parse(request)
    try:
        text = form.get(json_part)
        if isinstance(text, UploadFile):
            # Some clients can only send a part as a file.
            text = (await text.read()).decode(errors="replace")
        yield text, _files(form, json_part)
    finally:
        await form.close()


async def _parse(request: Request) -> FormData:
    content_type = request.headers.get("content-type", "").lower()
    try:
        if content_type.startswith("multipart/form-data"):
            parser = _BoundedParser(request.headers, request.stream(), max_fields=16, max_part_size=MAX_META_BYTES)
            return await parser.parse()
        # HTTP libraries fall back to this encoding for a form without files.
        if not content_type or content_type.startswith("application/x-www-form-urlencoded"):
            return await request.form(max_fields=16, max_part_size=MAX_META_BYTES)
    except MultiPartException as error:
        raise BadRequest(f"The form cannot be read: {error.message}") from None
    except ClientDisconnect:
        raise BadRequest("The connection closed before the form was complete.") from None
    raise BadRequest("Send the request as multipart/form-data.")


def _files(form: FormData, json_part: str) -> dict[str, BinaryIO]:
    files: dict[str, BinaryIO] = {}
    for field, part in form.multi_items():
        if isinstance(part, UploadFile) and field != json_part and (part.filename or part.size):
            try:
                # As in the original, the last file of a name wins: some clients send bare file names.
                files[relative_path(part.filename or "")] = part.file
            except ValueError as error:
                raise BadRequest(f"The file name {error}.") from None
    return files
