"""However a provider cuts a reply into a stream, the gateway reads the same text, calls and tokens."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from control_plane.attempt.gateway import replies
from control_plane.attempt.gateway.relay import _STREAM_END
from tests.support.model_server import _FORMATS, Reply

TEXT = st.text(max_size=20) | st.just('"finish_reason": "stop"')
ARGUMENTS = st.dictionaries(st.text(max_size=4), st.integers() | st.text(max_size=6), max_size=2)
REPLIES = st.builds(
    Reply,
    text=TEXT,
    thinking=TEXT,
    calls=st.lists(st.tuples(st.sampled_from(["bash", "relax"]), ARGUMENTS), max_size=3),
    cut=st.booleans(),
    prompt_tokens=st.integers(100, 10**6),
    completion_tokens=st.integers(100, 10**6),
    cached_tokens=st.integers(0, 100),
    reasoning_tokens=st.integers(0, 100),
)


def whole(provider, reply):
    return _FORMATS[provider](reply, SimpleNamespace(turn=0, body={"model": "m"}))


def pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def chat(reply, size, index=lambda position: {"index": position}):
    body = whole("openai", reply)
    (choice,) = body["choices"]
    deltas = [{"reasoning_content": piece} for piece in pieces(reply.thinking, size)]
    deltas += [{"content": piece} for piece in pieces(reply.text, size)]
    for position, call in enumerate(choice["message"].get("tool_calls", [])):
        parts = [{"id": call["id"], "function": {"name": call["function"]["name"]}}]
        parts += [{"function": {"arguments": piece}} for piece in pieces(call["function"]["arguments"], size)]
        deltas += [{"tool_calls": [part | index(position)]} for part in parts]
    stream = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}], "usage": None} for delta in deltas]
    end = [{"choices": [{"delta": {}, "finish_reason": choice["finish_reason"]}]}, {"usage": body["usage"]}]
    return body, stream, end


def responses(reply, size):
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": reply.thinking}]},
        {"type": "message", "content": [{"type": "output_text", "text": one} for one in pieces(reply.text, size)]},
        *(
            {"type": "function_call", "call_id": "c", "name": name, "arguments": json.dumps(args)}
            for name, args in reply.calls
        ),
    ]
    usage = {
        name.replace("prompt", "input").replace("completion", "output"): count
        for name, count in whole("openai", reply)["usage"].items()
    }
    status = "incomplete" if reply.cut else "completed"
    body = {"status": status, "output": output, "usage": usage}
    body["incomplete_details"] = {"reason": "max_output_tokens"} if reply.cut else None
    stream = [{"type": "response.created", "response": {"status": "in_progress", "output": []}}]
    stream += [{"type": "response.output_item.done", "item": item} for item in output]
    return body, stream, [{"type": f"response.{status}", "response": body | ({"output": []} if size % 2 else {})}]


def anthropic(reply, size):
    body = whole("anthropic", reply)
    start = body | {"content": [], "stop_reason": None, "usage": body["usage"] | {"output_tokens": 1}}
    stream = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, block in enumerate(body["content"]):
        is_call = block["type"] == "tool_use"
        key, text = ("partial_json", json.dumps(block["input"])) if is_call else (block["type"], block[block["type"]])
        stream.append({"index": index, "content_block": block | ({"input": {}} if is_call else {key: ""})})
        stream += [{"index": index, "delta": {key: piece}} for piece in pieces(text, size)]
    end = {"delta": {"stop_reason": body["stop_reason"]}, "usage": {"output_tokens": reply.completion_tokens}}
    return body, stream, [end, {"type": "message_stop"}]


def gemini(reply, size):
    body = whole("gemini", reply)
    (candidate,) = body["candidates"]
    parts = []
    for part in candidate["content"]["parts"]:
        parts += [part | {"text": piece} for piece in pieces(part["text"], size)] if "text" in part else [part]
    stream = [
        {"candidates": [{"content": {"parts": [part]}}], "usageMetadata": {"promptTokenCount": 1}} for part in parts
    ]
    return body, stream, [body | {"candidates": [{"finishReason": candidate["finishReason"]}]}]


def check(read, reply):
    assert (read.text, read.thinking, read.cut, bool(read.stop)) == (reply.text, reply.thinking, reply.cut, True)
    assert [(call.name, call.args) for call in read.calls] == reply.calls
    usage = read.usage
    assert (usage.prompt_tokens, usage.completion_tokens) == (reply.prompt_tokens, reply.completion_tokens)
    assert (usage.cache_read_tokens, usage.reasoning_tokens) == (reply.cached_tokens, reply.reasoning_tokens)


@pytest.mark.parametrize("wire", [chat, responses, anthropic, gemini])
@given(reply=REPLIES, size=st.integers(1, 8))
def test_a_stream_reads_as_the_whole_reply_and_is_finished_only_at_its_end(wire, reply, size):
    read = getattr(replies, f"read_{wire.__name__}")
    body, stream, end = wire(reply, size)
    check(read([body]), reply)
    check(read(stream + end), reply)
    assert not read(stream).stop
    assert not any(map(replies.error_in, stream + end))
    held = [bool(_STREAM_END.search(f"data: {json.dumps(message)}".encode())) for message in stream + end]
    assert held.index(True) == len(stream)


@given(reply=REPLIES, index=st.sampled_from([{}, {"index": 0}]))
def test_streamed_calls_that_share_an_index_stay_apart(reply, index):
    _, stream, end = chat(reply, 3, lambda _: index)
    check(replies.read_chat(stream + end), reply)


@given(st.text() | st.recursive(st.none() | st.integers() | st.text(), st.lists, max_leaves=4).map(json.dumps))
def test_any_arguments_become_an_object(raw):
    assert isinstance(replies.arguments(raw), dict)
