"""The control plane as a web application."""

from fastapi import Depends, FastAPI

from assay_core.http import new_app
from control_plane.api import campaigns, catalog, server
from control_plane.api.dependencies import signed_in_user
from control_plane.pages import routes as pages
from control_plane.services import Services


def create_app(services: Services) -> FastAPI:
    app = new_app("Assay")
    app.state.services = services
    app.include_router(server.public_router, prefix="/api")
    for router in (campaigns.router, catalog.router, server.router):
        app.include_router(router, prefix="/api", dependencies=[Depends(signed_in_user)])
    pages.add_to(app)
    return app
