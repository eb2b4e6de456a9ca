"""What both servers do alike: one translation of errors, one way to serve."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response

from assay_core.errors import AssayError

MAX_BODY_BYTES = 8 * 2**20


def new_app(title: str) -> FastAPI:
    app = FastAPI(
        title=title,
        version=version("assay"),
        # FastAPI's own documentation pages load scripts from a CDN.
        openapi_url=None,
        # Left on, it exports to whatever OTEL_* variables name, and those are meant for the user's agent.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MAX_BODY_BYTES,
    )
    app.exception_handler(AssayError)(error_response)
    app.exception_handler(RequestValidationError)(_malformed_request)
    return app


async def error_response(_request: Request, error: AssayError) -> Response:
    return JSONResponse({"detail": str(error)}, error.status_code)


async def _malformed_request(_request: Request, error: RequestValidationError) -> Response:
    # FastAPI's own handler echoes the input, which may be a key, or not JSON at all.
    details = [{key: problem[key] for key in ("type", "loc", "msg")} for problem in error.errors()]
    return JSONResponse({"detail": details}, 422)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the program around the server, which has more to stop."""
        yield


@asynccontextmanager
async def serving(app: FastAPI, listener: socket.socket, *, access_log: bool = False) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=access_log,
        server_header=False,
        # Longer than clients keep an idle connection, so that they never reuse one that is being closed.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=2,
    )
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
