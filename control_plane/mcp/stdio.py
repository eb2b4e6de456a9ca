"""`assay mcp`: passes each request from standard input to the control plane's /mcp, as the home's owner."""

import asyncio
import fcntl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import IO, Any

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp_types import INTERNAL_ERROR

from assay_core.errors import AssayError
from control_plane.home import Home
from control_plane.mcp.about import about
from control_plane.mcp.keeper import open_lease, reach

# An editor stays open all day, and `assay serve` cannot start while a private control plane holds the home.
_LINGER_SECONDS = 60


class _Relay:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._reaching = asyncio.Lock()
        self._lingering: IO[str] | None = None

    @asynccontextmanager
    async def _lease(self) -> AsyncIterator[None]:
        lease = open_lease(self._home)
        try:
            await asyncio.to_thread(fcntl.flock, lease, fcntl.LOCK_SH)
            yield
        finally:
            if self._lingering:
                self._lingering.close()
            self._lingering = lease
            asyncio.get_running_loop().call_later(_LINGER_SECONDS, lease.close)

    async def _send(self, request: Callable[[Client], Awaitable[Any]]) -> Any:
        async with self._reaching:
            address = await reach(self._home)
        headers = {"Authorization": f"Bearer {address.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=None, trust_env=False) as http,
            Client(streamable_http_client(f"{address.url}/mcp", http_client=http)) as client,
        ):
            try:
                return await request(client)
            except MCPError as error:
                # Raised in here, it would come out wrapped in a group.
                return error

    def passing(self, request: Callable[[Client, Any], Awaitable[Any]]) -> Callable[[Any, Any], Awaitable[Any]]:
        async def handle(_context: Any, params: Any) -> Any:
            try:
                async with self._lease():
                    result = await self._send(lambda client: request(client, params))
            except AssayError as error:
                raise MCPError(INTERNAL_ERROR, str(error)) from None
            except (httpx2.RequestError, ExceptionGroup) as error:
                raise MCPError(INTERNAL_ERROR, "The control plane stopped before it answered. Try again.") from error
            if isinstance(result, MCPError):
                raise result
            return result

        return handle


async def serve_stdio() -> None:
    passing = _Relay(Home.from_environment()).passing
    server: Server[Any] = Server(
        **about(),
        on_list_tools=passing(lambda client, _: client.list_tools()),
        on_call_tool=passing(lambda client, asked: client.call_tool(asked.name, asked.arguments)),
        on_list_resources=passing(lambda client, _: client.list_resources()),
        on_list_resource_templates=passing(lambda client, _: client.list_resource_templates()),
        on_read_resource=passing(lambda client, asked: client.read_resource(asked.uri)),
        on_list_prompts=passing(lambda client, _: client.list_prompts()),
        on_get_prompt=passing(lambda client, asked: client.get_prompt(asked.name, asked.arguments)),
        on_completion=passing(lambda client, asked: client.complete(asked.ref, asked.argument.model_dump())),
    )
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())
