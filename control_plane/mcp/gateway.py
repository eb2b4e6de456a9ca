"""Streamable HTTP at /mcp: finds who is calling, and loads the server when it is first needed."""

import asyncio
from contextvars import Context
from importlib import import_module

from fastapi import Request
from fastapi.responses import JSONResponse
from fastapi.security.utils import get_authorization_scheme_param
from starlette.types import ASGIApp, Receive, Scope, Send

from assay_core.errors import NotSignedIn
from control_plane.mcp.caller import CALLER, Caller
from control_plane.services import Services


class Gateway:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._app: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        # Never the cookie, so no page of another site can call a tool.
        scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
        try:
            user = await self._services.accounts.identify(token if scheme.lower() == "bearer" else None)
        except NotSignedIn as error:
            await JSONResponse({"detail": str(error)}, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
            return
        if self._app is None:
            self._app = asyncio.get_running_loop().create_future()
            self._task = asyncio.create_task(self._run(self._app), context=Context())
        app = await asyncio.shield(self._app)
        previous = CALLER.set(Caller(self._services, user, str(request.base_url).rstrip("/")))
        try:
            await app(scope, receive, send)
        finally:
            CALLER.reset(previous)

    async def _run(self, ready: asyncio.Future[ASGIApp]) -> None:
        try:
            # In a thread, so that running attempts do not wait for the import.
            module = await asyncio.to_thread(import_module, "control_plane.mcp.server")
            async with module.serving() as app:
                ready.set_result(app)
                await self._services.stopping.wait()
        except Exception as error:
            if ready.done():
                raise
            ready.set_exception(error)
