"""The transcript and file views, which attempts and sessions share."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Query

from assay_core.errors import NotFound
from control_plane.records.record import Record

WINDOW = 200


@dataclass(frozen=True)
class Viewing:
    # The first event to show.
    at: Annotated[int | None, Query(ge=1, le=2**31)] = None
    file: str | None = None


async def record_values(record: Record, viewing: Viewing, *, from_end: bool, first_file: str | None) -> dict[str, Any]:
    total = (await record.events(0, 0)).total
    after = min(viewing.at - 1, max(0, total - 1)) if viewing.at else max(0, total - WINDOW) if from_end else 0
    path, shown = viewing.file or first_file, None
    try:
        shown = await record.preview(path) if path else None
    except NotFound:
        if viewing.file:
            raise
    return {"transcript": await record.events(after, WINDOW), "window": WINDOW, "path": path, "preview": shown}
