"""What the warm Python does before its first fork. ADK and the clients build much of themselves on first use."""

import asyncio
import importlib
import logging
import os
import warnings
from collections.abc import Callable
from typing import Any

import httpx2
from google.adk.agents.llm_agent import LlmAgent

from control_plane.attempt.agents.adk_folder import host
from control_plane.attempt.agents.adk_folder.rehearsal import rehearse

_OFTEN_IMPORTED = (
    "google.adk.cli.utils.agent_loader",
    "google.adk.agents.loop_agent",
    "google.adk.agents.parallel_agent",
    "google.adk.agents.sequential_agent",
    "google.adk.tools.agent_tool",
    "anyio._backends._asyncio",
    "httpcore2",
    "encodings.idna",
)


def _tool(text: str) -> str:
    """Repeats a text."""
    return text


def _reply(request: httpx2.Request) -> httpx2.Response:
    """First a tool call and then a text, readable as OpenAI's and as Anthropic's. It never leaves this process."""
    first = b"call_1" not in request.content
    call = {"id": "call_1", "type": "function", "function": {"name": "_tool", "arguments": '{"text": "a"}'}}
    use = {"id": "call_1", "type": "tool_use", "name": "_tool", "input": {"text": "a"}}
    message: dict[str, Any] = {"role": "assistant", "content": "a", "tool_calls": [call] if first else None}
    counts = ("prompt_tokens", "completion_tokens", "total_tokens", "input_tokens", "output_tokens")
    body = {
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "content": [use if first else {"type": "text", "text": "a"}],
        "stop_reason": "end_turn",
        "usage": dict.fromkeys(counts, 1),
    }
    return httpx2.Response(200, json=body)


def warm_up(provider: str) -> Callable[[], int]:
    os.environ.update(dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_GEMINI_BASE_URL"), "unused"))
    logging.disable()
    with warnings.catch_warnings(action="ignore"):
        for module in _OFTEN_IMPORTED:
            importlib.import_module(module)
        model = host.connect(provider, "rehearsal", httpx2.MockTransport(_reply))
        if provider == "gemini":
            asyncio.run(rehearse())
        else:
            agent = LlmAgent(name="rehearsal", model=model, instruction="Rehearse.", tools=[_tool])
            asyncio.run(host.converse(agent, "Rehearse.", None))
    logging.disable(logging.NOTSET)
    return host.main
