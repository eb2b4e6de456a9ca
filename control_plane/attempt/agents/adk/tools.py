"""Offers the tools to ADK."""

from typing import Any

from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from control_plane.attempt.agents.adk.current import current_attempt
from control_plane.attempt.agents.tools import TOOLS, call_tool


class SandboxTool(BaseTool):
    """Declared once; ADK's `FunctionTool` would inspect a function on every call."""

    def __init__(self, name: str) -> None:
        schema = TOOLS[name].model_json_schema()
        super().__init__(name=name, description=" ".join(schema.pop("description").split()))
        for part in (schema, *schema["properties"].values()):
            del part["title"]
        self._declaration = types.FunctionDeclaration(
            name=name, description=self.description, parameters_json_schema=schema
        )

    def _get_declaration(self) -> types.FunctionDeclaration:
        return self._declaration

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> dict[str, str]:
        return await _respond(self, args, tool_context)


async def answer_unknown_tool(
    tool: BaseTool, args: dict[str, Any], tool_context: ToolContext, error: Exception
) -> dict[str, str] | None:
    return None if tool.name in TOOLS else await _respond(tool, args, tool_context)


async def _respond(tool: BaseTool, args: dict[str, Any], context: ToolContext) -> dict[str, str]:
    return {"result": await call_tool(current_attempt.get(), context.function_call_id or "", tool.name, args)}
