"""Puts the tools, resources and prompts together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from control_plane.mcp import campaign_tools, job_tools, prompts, question_tools, resources
from control_plane.mcp.about import about


@asynccontextmanager
async def serving() -> AsyncIterator[ASGIApp]:
    server: MCPServer[None] = MCPServer(**about(), log_level=None)
    for module in (job_tools, campaign_tools, question_tools, resources, prompts):
        module.add_to(server)
    # Without sessions, every request shows its own token. `HostGuard` has checked its host.
    unguarded = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(stateless_http=True, json_response=True, transport_security=unguarded)
    async with server.session_manager.run():
        yield app
