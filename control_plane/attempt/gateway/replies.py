"""Reads a model's reply in each wire format. A whole reply is a list of one message, and a stream one of many."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from assay_core.models.replies import as_arguments
from assay_core.submission import Usage

Json = dict[str, Any]


@dataclass
class Call:
    id: str
    name: str
    args: Json


@dataclass
class Reply:
    id: str = ""
    text: str = ""
    thinking: str = ""
    calls: list[Call] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    # Why the model stopped. A stream without it broke off.
    stop: str | None = None

    @property
    def cut(self) -> bool:
        return self.stop in ("length", "max_tokens", "MAX_TOKENS", "max_output_tokens", "model_context_window_exceeded")


def error_in(message: Json) -> str | None:
    """Of a stream, which began with status 200."""
    if not message.get("error") and message.get("type") not in ("error", "response.failed"):
        return None
    return json.dumps(message.get("response", message).get("error") or message)


def arguments(raw: Any) -> Json:
    try:
        return as_arguments(json.loads(raw or "{}") if isinstance(raw, str) else raw or {})
    except (ValueError, RecursionError):
        return as_arguments(raw)


def text_of(content: Any) -> str:
    """Of a string, of a list of blocks, or of any other JSON."""
    if isinstance(content, list) and all(isinstance(block, dict) and "type" in block for block in content):
        return "".join(str(block.get("text") or "") for block in content)
    return content if isinstance(content, str) else "" if content is None else json.dumps(content, ensure_ascii=False)


def _openai_usage(counts: Json, prompt: str, completion: str) -> Usage:
    tokens_in, tokens_out = counts.get(f"{prompt}_tokens") or 0, counts.get(f"{completion}_tokens") or 0
    # Some compatible servers count reasoning in the total alone.
    unlisted = max(0, (counts.get("total_tokens") or 0) - tokens_in - tokens_out)
    return Usage(
        prompt_tokens=tokens_in,
        completion_tokens=tokens_out + unlisted,
        cache_read_tokens=(counts.get(f"{prompt}_tokens_details") or {}).get("cached_tokens") or 0,
        reasoning_tokens=(counts.get(f"{completion}_tokens_details") or {}).get("reasoning_tokens") or unlisted,
    )


def _names_tool(piece: Json) -> bool:
    return bool((piece.get("function") or piece.get("custom") or {}).get("name"))


def read_chat(messages: list[Json]) -> Reply:
    reply = Reply()
    calls: list[list[str]] = []
    by_index: dict[int, list[str]] = {}
    for message in messages:
        reply.id = message.get("id") or reply.id
        if message.get("usage"):
            reply.usage = _openai_usage(message["usage"], "prompt", "completion")
        for choice in message.get("choices") or ():
            if choice.get("index"):
                continue
            part = choice.get("message") or choice.get("delta") or {}
            reply.stop = choice.get("finish_reason") or reply.stop or ("stop" if "message" in choice else None)
            reply.text += text_of(part.get("content"))
            reply.thinking += text_of(part.get("reasoning_content") or part.get("reasoning"))
            for position, piece in enumerate(part.get("tool_calls") or ()):
                index = position if "message" in choice else piece.get("index", position)
                call = by_index.get(index)
                # Some compatible servers give every call the same index, or none. Only the id tells them apart.
                if call is None or (call[0] and piece.get("id") and piece["id"] != call[0] and _names_tool(piece)):
                    call = by_index[index] = ["", "", ""]
                    calls.append(call)
                function = piece.get("function") or piece.get("custom") or {}
                call[0], call[1] = piece.get("id") or call[0], function.get("name") or call[1]
                call[2] += text_of(function.get("arguments") or function.get("input"))
    reply.calls = [Call(call_id, name, arguments(raw)) for call_id, name, raw in calls]
    return reply


def read_responses(messages: list[Json]) -> Reply:
    """A stream ends with the whole response."""
    response = next((one["response"] for one in reversed(messages) if "response" in one), messages[-1])
    reply = Reply(id=response.get("id") or "", usage=_openai_usage(response.get("usage") or {}, "input", "output"))
    if "output" in response and (status := response.get("status", "completed")) in ("completed", "incomplete"):
        reply.stop = (response.get("incomplete_details") or {}).get("reason") or status
    done = [one["item"] for one in messages if one.get("type") == "response.output_item.done"]
    for item in response.get("output") or done:
        if item["type"] == "message":
            reply.text += text_of(item.get("content"))
        elif item["type"] == "reasoning":
            reply.thinking += text_of(item.get("summary"))
        elif item.get("call_id") and item["type"].endswith("_call"):
            raw = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), None)
            reply.calls.append(Call(item["call_id"], item.get("name") or item["type"][:-5], arguments(raw)))
    return reply


def read_anthropic(messages: list[Json]) -> Reply:
    reply = Reply()
    counts: Json = {}
    blocks: dict[int, Json] = {}
    for message in messages:
        whole, delta = message.get("message") or message, message.get("delta") or {}
        reply.id, reply.stop = (
            whole.get("id") or reply.id,
            whole.get("stop_reason") or delta.get("stop_reason") or reply.stop,
        )
        counts |= {name: count for name, count in (whole.get("usage") or {}).items() if count}
        blocks |= dict(enumerate(whole.get("content") or ()))
        if "content_block" in message:
            blocks[message["index"]] = dict(message["content_block"])
        for key in delta.keys() & {"text", "thinking", "partial_json"}:
            block = blocks[message["index"]]
            block[key] = block.get(key, "") + delta[key]
    for block in blocks.values():
        reply.text += block.get("text", "")
        reply.thinking += block.get("thinking", "")
        if block["type"] == "tool_use":
            reply.calls.append(Call(block["id"], block["name"], arguments(block.get("partial_json") or block["input"])))
    reasoning = (counts.get("output_tokens_details") or {}).get("thinking_tokens")
    reply.usage = Usage.model_validate(counts | {"reasoning_tokens": reasoning})
    return reply


def read_gemini(messages: list[Json]) -> Reply:
    reply = Reply()
    counts: Json = defaultdict(int)
    for message in messages:
        reply.id = message.get("responseId") or reply.id
        reply.stop = (message.get("promptFeedback") or {}).get("blockReason") or reply.stop
        counts.update(message.get("usageMetadata") or {})
        for candidate in (message.get("candidates") or [])[:1]:
            reply.stop = candidate.get("finishReason") or reply.stop
            for part in (candidate.get("content") or {}).get("parts") or ():
                if call := part.get("functionCall"):
                    reply.calls.append(Call(call.get("id") or "", call.get("name") or "", arguments(call.get("args"))))
                elif part.get("thought"):
                    reply.thinking += part.get("text") or ""
                else:
                    reply.text += part.get("text") or ""
    reply.usage = Usage(
        prompt_tokens=counts["promptTokenCount"] + counts["toolUsePromptTokenCount"],
        completion_tokens=counts["candidatesTokenCount"] + counts["thoughtsTokenCount"],
        cache_read_tokens=counts["cachedContentTokenCount"],
        reasoning_tokens=counts["thoughtsTokenCount"],
    )
    return reply
