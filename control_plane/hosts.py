"""Refuses requests for a name that is not ours, which is how a hostile page reaches a server on loopback."""

import ipaddress
import socket
from collections.abc import Callable, Collection

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from assay_core.errors import AssayError
from control_plane.settings import Settings


class HostGuard:
    def __init__(self, app: ASGIApp, settings: Callable[[], Settings], names: Collection[str]) -> None:
        self._app = app
        self._settings = settings
        self._own = {"localhost", socket.gethostname().lower(), *map(str.lower, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        host = Headers(scope=scope).get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if self._is_ours(name):
            await self._app(scope, receive, send)
        else:
            detail = "This server does not go by that name. Its admin can add one: assay config set allowed_hosts=NAME"
            await JSONResponse({"detail": detail}, 400)(scope, receive, send)

    def _is_ours(self, name: str) -> bool:
        try:
            # Nobody else's DNS can point an address at us.
            return name in self._own or bool(ipaddress.ip_address(name).version)
        except ValueError:
            pass
        try:
            return name in {allowed.lower().partition(":")[0] for allowed in self._settings().allowed_hosts}
        except AssayError:
            return False
