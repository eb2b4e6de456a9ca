"""The control plane as a web application."""

from collections.abc import Collection

from fastapi import Depends, FastAPI
from starlette.routing import Route

from assay_core.http import new_app
from control_plane.api import (
    accounts,
    campaigns,
    catalog,
    comparisons,
    datasets,
    documents,
    drafts,
    evalhub,
    experiments,
    exports,
    generation,
    optimizations,
    public,
    question_sets,
    regrades,
    server,
    sessions,
    settings,
    upkeep,
)
from control_plane.api.dependencies import signed_in_user
from control_plane.hosts import HostGuard
from control_plane.mcp.gateway import Gateway
from control_plane.pages import site
from control_plane.services import Services


def create_app(services: Services, host_names: Collection[str] = ()) -> FastAPI:
    app = new_app("Assay")
    app.state.services = services
    app.add_middleware(HostGuard, settings=services.settings, names=host_names)
    app.include_router(server.public_router, prefix="/api")
    for module in (
        experiments,
        optimizations,
        documents,
        exports,
        public,
        datasets,
        upkeep,
        campaigns,
        comparisons,
        regrades,
        catalog,
        drafts,
        generation,
        question_sets,
        sessions,
        accounts,
        settings,
        server,
    ):
        app.include_router(module.router, prefix="/api", dependencies=[Depends(signed_in_user)])
    app.include_router(evalhub.router)
    app.include_router(server.public_router, include_in_schema=False)
    app.router.routes.append(Route("/mcp", Gateway(services), methods=["POST"], include_in_schema=False))
    site.add_to(app)
    return app
