"""Offers the tools to ADK."""

from functools import cache
from typing import Any

from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from control_plane.attempt.agents.adk.current import current_attempt
from control_plane.attempt.agents.tools import TOOLS, call_tool


@cache
def sandbox_tools() -> dict[str, BaseTool]:
    return {name: _SandboxTool(name=name, description=name) for name in TOOLS}


@cache
def declarations() -> types.Tool:
    return types.Tool(function_declarations=[_declare(name) for name in TOOLS])


def _declare(name: str) -> types.FunctionDeclaration:
    schema = TOOLS[name].model_json_schema()
    description = " ".join(schema.pop("description").split())
    for part in (schema, *schema["properties"].values()):
        del part["title"]
    return types.FunctionDeclaration(name=name, description=description, parameters_json_schema=schema)


class _SandboxTool(BaseTool):
    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> dict[str, str]:
        return await _respond(self, args, tool_context)


async def answer_unknown_tool(
    tool: BaseTool, args: dict[str, Any], tool_context: ToolContext, error: Exception
) -> dict[str, str] | None:
    return None if tool.name in TOOLS else await _respond(tool, args, tool_context)


async def _respond(tool: BaseTool, args: dict[str, Any], context: ToolContext) -> dict[str, str]:
    return {"result": await call_tool(current_attempt.get(), context.function_call_id or "", tool.name, args)}
