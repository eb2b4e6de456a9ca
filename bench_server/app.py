"""The benchmark server as a web application."""

from fastapi import FastAPI

from assay_core.http import new_app
from bench_server.api import questions, results, runs, server, submissions
from bench_server.services import Services


def create_app(services: Services) -> FastAPI:
    app = new_app("mat-bench")
    app.state.services = services
    for module in (submissions, runs, results, questions, server):
        app.include_router(module.router, prefix="/bench")
    return app
