"""The campaign list and the campaign page."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from fastapi.sse import EventSourceResponse, format_sse_event

from assay_core.errors import AssayError
from assay_core.http import error_response
from assay_core.pages import Templates, serve_static_files
from control_plane.accounts import BROWSER_SECONDS
from control_plane.api.dependencies import COOKIE, Assay, SignedIn

PAGE_SIZE = 200

router = APIRouter(include_in_schema=False)
templates = Templates()


def add_to(app: FastAPI) -> None:
    app.include_router(router)
    serve_static_files(app)
    app.exception_handler(AssayError)(_error_page)


async def _error_page(request: Request, error: AssayError) -> Response:
    if request.url.path.startswith("/api/"):
        return await error_response(request, error)
    return templates.page("assay/error.html", error.status_code, error=error)


@router.get("/login")
async def login(assay: Assay, token: str = "", next: str = "/") -> Response:
    local = next.startswith("/") and not next.startswith(("//", "/\\"))
    response = RedirectResponse(next if local else "/", 303)
    secret = await assay.accounts.follow_link(token)
    response.set_cookie(COOKIE, secret, max_age=BROWSER_SECONDS, httponly=True, samesite="lax")
    return response


@router.get("/")
async def campaign_list(assay: Assay, user: SignedIn, live: bool = False) -> Response:
    async def content() -> str:
        return templates.render("assay/_campaigns.html", campaigns=await assay.campaigns.of_user(user))

    return _stream(assay, content) if live else await _page("Campaigns", content)


@router.get("/campaigns/{campaign_id}")
async def campaign_page(
    assay: Assay, user: SignedIn, campaign_id: str, page: Annotated[int, Query(ge=1, le=10**6)] = 1, live: bool = False
) -> Response:
    async def content() -> str:
        campaign = await assay.campaigns.get(user, campaign_id)
        attempts = await assay.campaigns.attempts(user, campaign_id, (page - 1) * PAGE_SIZE, PAGE_SIZE)
        more = campaign.result_summary.attempts > page * PAGE_SIZE
        return templates.render("assay/_campaign.html", campaign=campaign, attempts=attempts, page=page, more=more)

    return _stream(assay, content) if live else await _page("Campaign", content)


async def _page(title: str, content: Callable[[], Awaitable[str]]) -> HTMLResponse:
    return templates.page("assay/live.html", title=title, content=await content())


def _stream(assay: Assay, content: Callable[[], Awaitable[str]]) -> Response:
    async def changes() -> AsyncIterator[bytes]:
        sent = None
        while not assay.stopping.is_set():
            if (html := await content()) != sent:
                yield format_sse_event(data_str=(sent := html))
            with suppress(TimeoutError):
                await asyncio.wait_for(assay.stopping.wait(), 1)

    return EventSourceResponse(changes())
