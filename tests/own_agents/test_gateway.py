import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from assay_core.models.endpoint import ModelEndpoint
from control_plane.attempt.spec import Ending
from tests.support.model_server import ModelServer, Reply, bash
from tests.support.processes import GROWING_LIMITS, PATIENCE_SECONDS, eventually

pytestmark = pytest.mark.asyncio(loop_scope="session")
KEY = "the-real-model-key"
CLIENT = """
import http.client, json, os
def send(path, body, kind="application/json"):
    connection = http.client.HTTPConnection(os.environ["ASSAY_GATEWAY_URL"][7:])
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": kind}
    connection.request("POST", path, body if isinstance(body, bytes) else json.dumps(body), headers)
    return connection.getresponse()
def chat(**more):
    return send("/v1/chat/completions", {"model": "dear", "messages": [{"role": "user", "content": "Hi"}], **more})
"""


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields}]}


def block(index, **fields):
    return {"type": "content_block_delta", "index": index, "delta": fields}


CALL = {"type": "function_call", "call_id": "c", "name": "bash", "arguments": '{"command": "ls"}'}
# The provider, the path, the stream, and a request that holds the tool's result.
STREAMS = {
    "chat": ("openai", "/v1/chat/completions", [
        delta(content="Let me "), delta(content="look."),
        delta(tool_calls=[{"index": 0, "id": "c", "function": {"name": "bash", "arguments": '{"comm'}}]),
        delta(tool_calls=[{"index": 0, "function": {"arguments": 'and": "ls"}'}}]),
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]},
        {"choices": [], "usage": {"prompt_tokens": 30, "completion_tokens": 7}},
    ], {"messages": [{"role": "tool", "tool_call_id": "c", "content": "a.txt"}]}),
    "responses": ("openai", "/v1/responses", [
        {"type": "response.output_text.delta", "delta": "Let me "},
        {"type": "response.completed", "response": {
            "status": "completed", "usage": {"input_tokens": 30, "output_tokens": 7},
            "output": [{"type": "message", "content": [{"type": "output_text", "text": "Let me look."}]}, CALL]}},
    ], {"input": [{"type": "function_call_output", "call_id": "c", "output": "a.txt"}]}),
    "anthropic": ("anthropic", "/v1/messages", [
        {"type": "message_start", "message": {
            "content": [], "usage": {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        block(0, text="Let me "), block(0, text="look."),
        {"type": "content_block_start", "index": 1,
         "content_block": {"type": "tool_use", "id": "c", "name": "bash", "input": {}}},
        block(1, partial_json='{"comm'), block(1, partial_json='and": "ls"}'),
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 7}},
    ], {"messages": [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "a.txt"}]}]}),
    "gemini": ("gemini", "/v1beta/models/dear:streamGenerateContent?alt=sse", [
        {"candidates": [{"content": {"parts": [{"text": "Let me "}]}}]},
        {"candidates": [{"finishReason": "STOP", "content": {"parts": [
            {"text": "look."}, {"functionCall": {"name": "bash", "args": {"command": "ls"}}}]}}],
         "usageMetadata": {"promptTokenCount": 30, "candidatesTokenCount": 4, "thoughtsTokenCount": 3}},
    ], {"contents": [{"role": "user", "parts": [{"functionResponse": {"name": "bash", "response": "a.txt"}}]}]}),
}  # fmt: skip


@contextmanager
def streaming(provider, messages, after_first=lambda: None):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(f"{self.path} {self.headers} {self.rfile.read(int(self.headers['Content-Length']))}")
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            for index, message in enumerate(messages):
                self.wfile.write(f"data: {json.dumps(message)}\n\n".encode())
                if index == 0:
                    after_first()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield ModelEndpoint(model=f"{provider}/cheap", base_url=url, api_key=KEY), requests
        server.shutdown()


@pytest.mark.parametrize("api", STREAMS)
async def test_a_stream_arrives_as_it_comes_and_is_recorded(run_own, tmp_path, api):
    provider, path, messages, follow_up = STREAMS[api]
    source = f"""{CLIENT}
first = send({path!r}, {{"model": "dear", "stream": True}})
first.readline()
open("got-a-part", "w").close()
rest = first.read()
send({path!r}, {{"stream": True, **{follow_up!r}}}).read()
print(1 + rest.count(b"data:"))
"""
    signal = tmp_path / "0/campaign/0/workspace/got-a-part"
    with streaming(provider, messages, lambda: eventually(signal.exists)) as (model, requests):
        result = await run_own("cmd", source, model=model)
    outcome = result.outcome
    assert outcome.ending == Ending.FINISHED, outcome.error
    # The agent did not ask for the chunk with chat's token counts.
    assert outcome.answer == str(len(messages) - (api == "chat"))
    assert (outcome.num_turns, outcome.usage.prompt_tokens, outcome.usage.completion_tokens) == (2, 60, 14)
    first = outcome.tool_calls[0]
    assert (first.tool_name, first.args, first.observation_excerpt) == ("bash", {"command": "ls"}, "a.txt")
    assert result.texts("message")[0] == "Let me look."
    assert all(KEY in one and "cheap" in one and "dear" not in one and "sk-assay" not in one for one in requests)
    assert f"The agent names the model dear. {provider}/cheap runs in its place." in result.texts("notice")


async def test_a_stream_that_breaks_off_is_an_outage(run_own):
    with streaming("openai", [delta(content="Let me ")]) as (model, _):
        result = await run_own("cmd", CLIENT + "chat(stream=True).read()", model=model)
    assert result.outcome.ending == Ending.OUTAGE


@pytest.mark.parametrize("ending", [Ending.OUTAGE, Ending.TURN_LIMIT])
async def test_the_tokens_of_an_unfinished_stream_count(run_own, ending):
    provider, path, messages, _ = STREAMS["anthropic"]
    over = threading.Event()
    # Two calls that only spans tell of get the agent stopped in the middle of its stream.
    export = {"resourceSpans": [{"scopeSpans": [{"spans": [span(name, operation__name="chat") for name in "AB"]}]}]}
    then = "stream.read()" if ending == Ending.OUTAGE else f"stream.readline()\nsend('/v1/traces', {export})"
    source = f"{CLIENT}stream = send({path!r}, {{}})\n{then}"
    with streaming(provider, messages[:1], lambda: ending == Ending.OUTAGE or over.wait(PATIENCE_SECONDS)) as (
        model,
        _,
    ):
        outcome = (await run_own("cmd", source, model=model, max_turns=1)).outcome
        over.set()
    assert (outcome.ending, outcome.usage.prompt_tokens) == (ending, 30)


@pytest.mark.parametrize(
    ("code", "ending"), [("context_length_exceeded", Ending.CONTEXT_FULL), ("server_error", Ending.OUTAGE)]
)
async def test_a_full_context_within_a_stream_is_no_outage(run_own, code, ending):
    messages = [
        {"type": "response.created", "response": {}},
        {"type": "response.failed", "response": {"error": {"code": code}}},
    ]
    with streaming("openai", messages) as (model, _):
        result = await run_own("cmd", CLIENT + "print(send('/v1/responses', {}).read())", model=model)
    assert result.outcome.ending == ending
    assert (code in result.outcome.answer) == (ending == Ending.CONTEXT_FULL)


async def test_a_call_left_behind_is_paid_for_and_uses_none_of_the_agents_time(run_own, tmp_path):
    source = f"""{CLIENT}import threading, time
threading.Thread(target=chat, daemon=True).start()
while not os.path.exists("asked"): time.sleep(0.01)
print(42)"""

    def slowly(_):
        for workspace in tmp_path.glob("*/campaign/0/workspace"):
            (workspace / "asked").touch()
        return Reply("Late.", delay=limit)

    for limit in GROWING_LIMITS:
        with ModelServer(slowly) as server:
            outcome = (await run_own("cmd", source, model=server.endpoint(), timeout_seconds=limit)).outcome
        if outcome.ending == Ending.FINISHED:
            break
    assert (outcome.ending, outcome.answer, outcome.usage.total_tokens) == (Ending.FINISHED, "42", 15)


async def test_a_request_keeps_no_dearer_tier_and_no_choice_of_a_removed_tool(run_own):
    source = CLIENT + "chat(tools=[{'type': 'web_search'}], tool_choice='auto', service_tier='priority')"
    with ModelServer(["Fine."]) as server:
        await run_own("cmd", source, model=server.endpoint())
    assert set(server.requests[0].body) == {"model", "messages"}


@pytest.mark.parametrize(
    ("reply", "then", "ending"),
    [
        (Reply(status=503, headers={"Retry-After": 0}), "print('sorry')", Ending.OUTAGE),
        (Reply(status=401), "print('sorry')", Ending.MODEL_REFUSED),
        (Reply("context length exceeded", status=400), "exit(1)", Ending.CONTEXT_FULL),
        (Reply("no such field", status=400), "exit(1)", Ending.AGENT_CRASHED),
        (Reply("no such field", status=400), "print('mended')", Ending.FINISHED),
        (Reply("The ans", cut=True), "", Ending.REPLY_CUT),
        ("Fine.", "exit(3)", Ending.AGENT_CRASHED),
        ("Fine.", "exit(send('/v1/messages', {}).status != 200)", Ending.MODEL_REFUSED),
    ],
)
async def test_a_fault_that_the_gateway_saw_is_the_cause(run_own, reply, then, ending):
    with ModelServer([reply]) as server:
        result = await run_own("cmd", f"{CLIENT}chat().read()\n{then}", model=server.endpoint(), model_retries=1)
    assert result.outcome.ending == ending, result.outcome.error


async def test_a_rate_limit_is_ridden_out_and_uses_no_turn(run_own):
    replies = [Reply(status=429, headers={"Retry-After": 0}), "Fine."]
    with ModelServer(lambda _: replies.pop(0)) as server:
        result = await run_own("cmd", CLIENT + "print(chat().status)", model=server.endpoint(), max_turns=1)
    assert (result.outcome.answer, result.outcome.num_turns) == ("200", 1)


async def test_calls_made_at_once_cannot_pass_the_turn_limit(run_own):
    source = CLIENT + "import threading\nfor _ in range(8): threading.Thread(target=chat).start()"
    with ModelServer(["Fine."]) as server:
        result = await run_own("cmd", source, model=server.endpoint(), max_turns=3)
    assert result.outcome.ending == Ending.TURN_LIMIT
    assert result.outcome.num_turns == len(server.requests) == 3


async def test_a_providers_web_tools_need_the_network(run_own):
    tools = [{"type": "web_search"}, {"type": "function", "function": {"name": "web_search"}}]
    with ModelServer(["Fine."]) as server:
        await run_own("cmd", f"{CLIENT}chat(tools={tools}, web_search_options={{}})", model=server.endpoint())
    assert server.requests[0].body["tools"] == tools[1:]
    assert "web_search_options" not in server.requests[0].body


def span(span_id, **attributes):
    pairs = [
        {"key": f"gen_ai.{key}".replace("__", "."), "value": {"stringValue": str(value)}}
        for key, value in attributes.items()
    ]
    return {"spanId": span_id, "attributes": pairs}


async def test_spans_add_only_what_the_gateway_did_not_see(run_own):
    spans = [
        span("AAAA", operation__name="chat", response__id="chatcmpl-scripted", usage__input_tokens=10),
        span("BBBB", operation__name="chat", response__id="other", usage__input_tokens=100, request__model="small"),
        span("CCCC", operation__name="execute_tool", tool__name="bash", tool__call__result="a.txt"),
        span("DDDD", operation__name="execute_tool", tool__name="relax", agent__name="helper"),
    ]
    export = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
    binary = ParseDict(export, ExportTraceServiceRequest()).SerializeToString()
    source = f"""{CLIENT}chat().read()
sent = [({binary!r}, "application/x-protobuf"), ({export},), (b"junk", "application/x-protobuf")]
print([send("/v1/traces", *one).status for one in sent])"""
    with ModelServer([bash("ls")]) as server:
        result = await run_own("cmd", source, model=server.endpoint())
    outcome = result.outcome
    assert (outcome.answer, outcome.num_turns, outcome.usage.prompt_tokens) == ("[200, 200, 400]", 2, 110)
    assert [(one.tool_name, one.observation_excerpt) for one in outcome.tool_calls] == [
        ("bash", "a.txt"),
        ("relax", ""),
    ]
    assert [event.author for event in result.events if event.kind == "tool_call"] == [None, "helper"]
