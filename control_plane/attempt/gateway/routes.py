"""The calls that the gateway passes on, and what it reads from and changes in their requests."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from assay_core.models.endpoint import ModelEndpoint
from control_plane.attempt.gateway import replies
from control_plane.attempt.gateway.replies import Json, Reply, text_of

# ADK's class for OpenAI always sends a token cap. This one means none.
NO_CAP = -1
_WEB_TOOL = re.compile(r"web_?(search|fetch)|mcp|google_?(search|maps)|url_?context", re.IGNORECASE)


class Result(NamedTuple):
    # The call's id or, where Gemini gives none, the tool's name.
    key: str
    text: str
    succeeded: bool = True


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _latest(items: Any) -> list[Json]:
    """What was added since the model last spoke."""
    latest: list[Json] = []
    for item in _objects(items):
        if item.get("role") in ("assistant", "model") or str(item.get("type")).endswith("_call"):
            latest.clear()
        else:
            latest.append(item)
    return latest


def _chat_results(request: Json) -> Iterator[Result]:
    for message in _latest(request.get("messages")):
        if message.get("role") == "tool":
            yield Result(str(message.get("tool_call_id")), text_of(message.get("content")))


def _responses_results(request: Json) -> Iterator[Result]:
    for item in _objects(request.get("input"))[::-1]:
        if str(item.get("type")).endswith("_call_output"):
            yield Result(str(item.get("call_id")), text_of(item.get("output")))


def _anthropic_results(request: Json) -> Iterator[Result]:
    for message in _latest(request.get("messages")):
        for block in _objects(message.get("content")):
            if block.get("type") == "tool_result":
                yield Result(str(block.get("tool_use_id")), text_of(block.get("content")), not block.get("is_error"))


def _gemini_results(request: Json) -> Iterator[Result]:
    for content in _latest(request.get("contents")):
        for part in _objects(content.get("parts")):
            for result in _objects([part.get("functionResponse") or part.get("function_response")]):
                response = result.get("response")
                failed = isinstance(response, dict) and response.get("error")
                for key in filter(None, (result.get("id"), result.get("name"))):
                    yield Result(str(key), text_of(response), not failed)


@dataclass(frozen=True)
class Route:
    provider: str
    # What the agent asks for.
    pattern: str
    # Where that goes, below the endpoint's base URL. It may name the pattern's groups, and `model`.
    upstream: str
    # None for a call that costs nothing and is no turn.
    read: Callable[[list[Json]], Reply] | None = None
    results: Callable[[Json], Iterator[Result]] = lambda request: iter(())


_GEMINI = r"/(?P<version>v1|v1beta|v1alpha)/models/(?P<asked>[^:]+):"
_ROUTES = (
    Route("openai", "(/v1)?/chat/completions", "/chat/completions", replies.read_chat, _chat_results),
    Route("openai", "(/v1)?/responses", "/responses", replies.read_responses, _responses_results),
    Route("anthropic", "/v1/messages", "/v1/messages", replies.read_anthropic, _anthropic_results),
    Route("anthropic", "/v1/messages/count_tokens", "/v1/messages/count_tokens"),
    Route(
        "gemini",
        _GEMINI + "(?P<method>generateContent|streamGenerateContent)",
        "/{version}/models/{model}:{method}",
        replies.read_gemini,
        _gemini_results,
    ),
    Route("gemini", _GEMINI + "countTokens", "/{version}/models/{model}:countTokens"),
)


def find_route(path: str) -> tuple[Route, dict[str, str]] | None:
    return next(((route, found.groupdict()) for route in _ROUTES if (found := re.fullmatch(route.pattern, path))), None)


def pin(request: Json, route: Route, model: ModelEndpoint) -> None:
    """Makes it a call to the campaign's model whose tokens can be counted."""
    # `models` names fallbacks at some compatible servers, and a call in the background reports no tokens.
    for name in ("model", "models", "background"):
        request.pop(name, None)
    # Tokens of the other tiers have other prices than those that the spending cap knows.
    if request.get("service_tier") != "standard_only":
        request.pop("service_tier", None)
    if route.provider != "gemini":
        request["model"] = model.name
    for name in ("max_tokens", "max_completion_tokens"):
        if request.get(name) == NO_CAP:
            del request[name]
    if model.max_tokens and route.read is replies.read_chat and "max_completion_tokens" not in request:
        request.setdefault("max_tokens", model.max_tokens)
    if route.read is replies.read_chat and request.get("stream"):
        options = request.get("stream_options")
        request["stream_options"] = (options if isinstance(options, dict) else {}) | {"include_usage": True}


def remove_web_tools(request: Json) -> bool:
    """A provider's own search and fetch tools are the network by another way. Returns whether there were any."""
    found = [request.pop(name, None) is not None for name in ("web_search_options", "mcp_servers")]
    for tool in _objects(request.get("tools")):
        names = [key for key in tool if _WEB_TOOL.match(key)]
        for name in names:
            del tool[name]
        if whole := not tool or bool(_WEB_TOOL.match(str(tool.get("type")))):
            request["tools"].remove(tool)
        found.append(whole or bool(names))
    if any(found) and not request.get("tools"):
        for name in ("tools", "tool_choice", "parallel_tool_calls", "toolConfig", "tool_config"):
            request.pop(name, None)
    return any(found)
