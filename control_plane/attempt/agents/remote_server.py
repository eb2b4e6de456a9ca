"""A client of `adk api_server`."""

import base64
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

import aiohttp

from assay_core.errors import InvalidInput, Unavailable
from assay_core.submission import MAX_ARTIFACT_BYTES

# An artifact travels as base64 inside JSON.
_MAX_REPLY_BYTES = 2 * MAX_ARTIFACT_BYTES
_CONNECT_SECONDS = 10
_REPLY_SECONDS = 120


class Refused(InvalidInput):
    """The server answered, but not as a working `adk api_server` does. Waiting does not mend that."""


class Oversized(Refused):
    pass


class AdkServer:
    """Raises `Unavailable` when another try may work."""

    def __init__(self, http: aiohttp.ClientSession, url: str) -> None:
        self._http = http
        self._base, _, self._app = url.rstrip("/").partition("/apps/")
        self._session_id = ""

    async def choose_app(self) -> None:
        apps = await self._call("GET", "/list-apps")
        if not isinstance(apps, list) or not all(isinstance(app, str) for app in apps):
            raise Refused(f"{self._base} is no `adk api_server`: its /list-apps is not a list of names.")
        if not self._app and len(apps) == 1:
            self._app = apps[0]
        if self._app not in apps:
            served = ", ".join(apps) or "no agent"
            raise Refused(f"{self._base} serves {served}. Name one as remote:{self._base}/apps/NAME.")

    async def open_session(self, session_id: str, state: dict[str, Any]) -> None:
        self._session_id = session_id
        await self._call("POST", self._sessions, {"sessionId": session_id, "state": state})

    async def save_artifact(self, name: str, content: bytes, media_type: str) -> None:
        part = {"inlineData": {"mimeType": media_type, "data": base64.b64encode(content).decode()}}
        await self._call("POST", self._artifacts, {"filename": name, "artifact": part})

    async def artifact_names(self) -> list[str]:
        return [str(name) for name in await self._call("GET", self._artifacts)]

    async def load_artifact(self, name: str) -> bytes | None:
        """None if it only points to a file elsewhere, or the server takes it for none, as it does an empty one."""
        part = await self._call("GET", f"{self._artifacts}/{quote(name)}", missing_ok=True) or {}
        if "inlineData" in part:
            return base64.urlsafe_b64decode(part["inlineData"].get("data", ""))
        return str(part["text"]).encode(errors="replace") if "text" in part else None

    async def run(self, text: str) -> AsyncGenerator[dict[str, Any], None]:
        """The agent's events. Closing the generator closes the connection, on which the server stops the run."""
        ids = {"appName": self._app, "userId": self._session_id, "sessionId": self._session_id}
        body = ids | {"newMessage": {"role": "user", "parts": [{"text": text}]}}
        async with self._open("POST", "/run_sse", body, silence=None) as response:
            await self._require_success(response)
            while line := await response.content.readline(max_line_length=_MAX_REPLY_BYTES):
                if line.startswith(b"data:"):
                    yield self._parse(line[5:])

    @property
    def _sessions(self) -> str:
        # A user of its own, since ADK shares `user:` state, artifacts and memory between one user's sessions.
        return f"/apps/{quote(self._app, safe='')}/users/{self._session_id}/sessions"

    @property
    def _artifacts(self) -> str:
        return f"{self._sessions}/{self._session_id}/artifacts"

    async def _call(self, method: str, path: str, body: object = None, *, missing_ok: bool = False) -> Any:
        async with self._open(method, path, body, silence=_REPLY_SECONDS) as response:
            if missing_ok and response.status == 404:
                return None
            await self._require_success(response)
            reply = bytearray()
            async for chunk in response.content.iter_any():
                reply += chunk
                if len(reply) > _MAX_REPLY_BYTES:
                    raise Oversized(f"{self._base} sent more than {_MAX_REPLY_BYTES // 2**20} MiB for {path}.")
            return self._parse(bytes(reply))

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, body: object, silence: float | None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        timeout = aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=silence)
        try:
            async with self._http.request(
                method, self._base + path, json=body, timeout=timeout, allow_redirects=False
            ) as response:
                yield response
        except aiohttp.ClientError as error:
            raise Unavailable(
                f"Cannot reach the remote agent at {self._base} ({getattr(error, 'os_error', error)}). "
                "Check that `adk api_server` runs there."
            ) from None

    async def _require_success(self, response: aiohttp.ClientResponse) -> None:
        if response.status >= 300:
            detail = (await response.content.read(500)).decode(errors="replace")
            kind = Unavailable if response.status in {408, 429, 502, 503, 504} else Refused
            raise kind(f"The remote agent answered {response.status} at {response.url}: {detail}. See its log.")

    def _parse(self, text: bytes) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            raise Refused(f"{self._base} is no `adk api_server`: its reply is not JSON.") from None


@asynccontextmanager
async def connect(url: str) -> AsyncIterator[AdkServer]:
    # A connection that the server has closed while the agent worked would look like an outage.
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as http:
        server = AdkServer(http, url)
        await server.choose_app()
        yield server


async def require_reachable(url: str) -> None:
    async with connect(url):
        pass
