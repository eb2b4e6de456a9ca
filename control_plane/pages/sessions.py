"""The session list, and a session."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

from assay_core.paging import Paged
from control_plane.pages.live import stream, wants_stream
from control_plane.pages.records import Viewing, record_values
from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/sessions")
async def session_list(screen: Screen, paging: Paged) -> Response:
    sessions = await screen.assay.sessions.visible(screen.user)
    shown, models = sessions[paging.offset :][: paging.limit], screen.assay.setup.offered_models()
    return screen.show("sessions", sessions=shown, total=len(sessions), paging=paging, models=models)


@router.get("/sessions/{session_id}")
async def session_page(screen: Screen, session_id: str, viewing: Annotated[Viewing, Depends()]) -> Response:
    sessions, user = screen.assay.sessions, screen.user
    record = await sessions.record(user, session_id)

    async def gather() -> dict[str, Any]:
        session, listing = await sessions.get(user, session_id), await record.listing()
        return {"session": session, "listing": listing, "api": f"/api/sessions/{session_id}", "path": viewing.file}

    async def revision() -> object:
        return await sessions.get(user, session_id), (await record.events(0, 0)).total

    if wants_stream(screen):
        return stream(screen, "session", gather, revision, record)
    return screen.show(
        "session", **await gather() | await record_values(record, viewing, from_end=True, first_file=None)
    )
