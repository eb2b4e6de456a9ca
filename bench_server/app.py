"""The benchmark server as a web application."""

from fastapi import FastAPI

from assay_core.http import new_app
from bench_server.api import banks, drafts, questions, regrades, results, runs, server, submissions
from bench_server.pages import reference, site
from bench_server.services import Services


def create_app(services: Services) -> FastAPI:
    app = new_app("mat-bench")
    app.state.services = services
    routers = [module.router for module in (submissions, runs, results, questions, banks, reference, server)]
    if not services.options.original_routes_only:
        routers += [module.extensions for module in (submissions, regrades, runs, questions, banks, drafts, server)]
    for router in routers:
        app.include_router(router, prefix="/bench")
    site.add_to(app)
    return app
