"""Puts the pages into the application."""

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from assay_core.browsers import require_same_origin, show_errors_as_pages
from assay_core.errors import AssayError, NotFound
from assay_core.pages import serve_static_files
from bench_server.pages import account, json_routes, leaderboard, questions
from bench_server.pages.screen import screen_for
from bench_server.pages.visitors import find_visitor

_ORIGINAL_PAGES = {"index": "/"} | {
    name: f"/{name}" for name in ("questions", "leaderboard", "tokens", "login", "register")
}

router = APIRouter()


def add_to(app: FastAPI) -> None:
    modules = (questions, leaderboard, account, json_routes)
    for routes in [router, *(module.router for module in modules)]:
        app.include_router(routes, include_in_schema=False, dependencies=[Depends(require_same_origin)])
    serve_static_files(app)
    show_errors_as_pages(app, _error_page)


@router.get("/static/{name}.html")
async def original_page(name: str) -> Response:
    if name not in _ORIGINAL_PAGES:
        raise NotFound("There is no such page.")
    return RedirectResponse(_ORIGINAL_PAGES[name], 301)


async def _error_page(request: Request, error: AssayError) -> Response:
    screen = await screen_for(request, await find_visitor(request.app.state.services, request))
    return screen.show("error", error)
