"""Puts the pages into the application."""

import re
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from assay_core.errors import AssayError, InvalidInput, NotFound, NotSignedIn
from assay_core.pages import serve_static_files
from assay_core.validation import describe_errors
from bench_server.pages import account, json_routes, leaderboard, questions
from bench_server.pages.screen import screen_for
from bench_server.pages.visitors import find_visitor, require_same_origin

_ANSWERS_IN_JSON = re.compile(r"/(bench|api)(/|$)")
_ORIGINAL_PAGES = {"index": "/"} | {
    name: f"/{name}" for name in ("questions", "leaderboard", "tokens", "login", "register")
}

router = APIRouter()


def add_to(app: FastAPI) -> None:
    modules = (questions, leaderboard, account, json_routes)
    for routes in [router, *(module.router for module in modules)]:
        app.include_router(routes, include_in_schema=False, dependencies=[Depends(require_same_origin)])
    serve_static_files(app)
    for kind in (AssayError, RequestValidationError, HTTPException):
        _show_as_page(app, kind)


@router.get("/static/{name}.html")
async def original_page(name: str) -> Response:
    if name not in _ORIGINAL_PAGES:
        raise NotFound("There is no such page.")
    return RedirectResponse(_ORIGINAL_PAGES[name], 301)


def _show_as_page(app: FastAPI, kind: type[Exception]) -> None:
    as_json: Any = app.exception_handlers[kind]

    @app.exception_handler(kind)
    async def handle(request: Request, error: Exception) -> Any:
        if _ANSWERS_IN_JSON.match(request.scope["path"]):
            return await as_json(request, error)
        screen = await screen_for(request, await find_visitor(app.state.services, request))
        if isinstance(error, NotSignedIn):
            back = f"?{urlencode({'next': screen.link()})}" if request.method == "GET" else ""
            return RedirectResponse(f"/login{back}", 303)
        return screen.show("error", _readable(error))


def _readable(error: Exception) -> AssayError:
    if isinstance(error, RequestValidationError):
        return InvalidInput(f"{describe_errors(error.errors())}.")
    if isinstance(error, HTTPException):
        readable = AssayError("There is no such page." if error.status_code == 404 else error.detail)
        readable.status_code = error.status_code
        return readable
    assert isinstance(error, AssayError)
    return error
