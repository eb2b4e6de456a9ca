"""Puts the pages into the application. They only read: their forms and buttons call the REST routes."""

from contextlib import suppress

from fastapi import Depends, FastAPI, Request, Response

from assay_core.browsers import require_same_origin, show_errors_as_pages
from assay_core.errors import AssayError, NotSignedIn
from assay_core.pages import serve_static_files
from control_plane.api.dependencies import COOKIE
from control_plane.pages import (
    campaigns,
    catalog,
    comparisons,
    datasets,
    documents,
    drafts,
    experiments,
    launch,
    optimizations,
    public,
    regrades,
    sessions,
    settings,
    sign_in,
)
from control_plane.pages.screen import page


def add_to(app: FastAPI) -> None:
    for module in (
        comparisons,
        experiments,
        optimizations,
        documents,
        public,
        campaigns,
        regrades,
        catalog,
        drafts,
        datasets,
        launch,
        sessions,
        settings,
        sign_in,
    ):
        app.include_router(module.router, include_in_schema=False, dependencies=[Depends(require_same_origin)])
    serve_static_files(app)
    show_errors_as_pages(app, _error_page)


async def _error_page(request: Request, error: AssayError) -> Response:
    user = None
    with suppress(NotSignedIn):
        user = await request.app.state.services.accounts.identify(request.cookies.get(COOKIE))
    return page(request, user, "error", error.status_code, error=error)
