"""A user's sessions with the agent."""

from typing import Annotated

from fastapi import APIRouter, Body, Request

from assay_core.forms import MAX_FORM_BYTES, form_schema, read_form
from control_plane.api.dependencies import Assay, SignedIn, Wait
from control_plane.api.records import add_record_routes
from control_plane.records.record import Record
from control_plane.sessions import MessageText, SessionChange, SessionRequest, SessionView

router = APIRouter(prefix="/sessions", tags=["sessions"])


@router.get("")
async def sessions(assay: Assay, user: SignedIn) -> dict[str, list[SessionView]]:
    """The caller's own, and those that others share."""
    return {"sessions": await assay.sessions.visible(user)}


@router.post("", status_code=201)
async def create_session(assay: Assay, user: SignedIn, request: SessionRequest | None = None) -> SessionView:
    return await assay.sessions.create(user, request or SessionRequest())


@router.get("/{session_id}")
async def session(assay: Assay, user: SignedIn, session_id: str, wait: Wait = 0) -> SessionView:
    """With `wait`, answers when the agent has stopped or after that many seconds."""
    return await assay.sessions.get(user, session_id, wait)


@router.patch("/{session_id}")
async def change_session(assay: Assay, user: SignedIn, session_id: str, change: SessionChange) -> SessionView:
    return await assay.sessions.change(user, session_id, change)


@router.delete("/{session_id}", status_code=204)
async def delete_session(assay: Assay, user: SignedIn, session_id: str) -> None:
    await assay.sessions.delete(user, session_id)


@router.post("/{session_id}/messages", status_code=202)
async def send(
    assay: Assay, user: SignedIn, session_id: str, text: Annotated[MessageText, Body(embed=True)]
) -> SessionView:
    return await assay.sessions.send(user, session_id, text)


@router.post("/{session_id}/stop")
async def stop(assay: Assay, user: SignedIn, session_id: str) -> SessionView:
    return await assay.sessions.stop(user, session_id)


@router.post("/{session_id}/files", status_code=201, max_body_size=MAX_FORM_BYTES, openapi_extra=form_schema("meta"))
async def upload(assay: Assay, user: SignedIn, session_id: str, request: Request) -> dict[str, list[str]]:
    """A multipart form. Each file goes to `inputs/` under its file name."""
    await assay.sessions.require_own(user, session_id)
    async with read_form(request, "meta") as (_, files):
        return {"paths": await assay.sessions.upload(user, session_id, files)}


async def session_record(assay: Assay, user: SignedIn, session_id: str) -> Record:
    return await assay.sessions.record(user, session_id)


add_record_routes(router, "/{session_id}", session_record)
