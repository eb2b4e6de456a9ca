"""A scripted model on loopback that speaks the wire formats of OpenAI, Anthropic and Gemini.

    with ModelServer([bash("echo 42 > out.txt"), Reply(status=503), "The answer is 42."]) as server:
        server.url("openai")        # for --base-url
        server.endpoint("gemini")   # a ModelEndpoint
        server.requests             # every Request so far, in order

A script is a list or a function. A list is indexed by `Request.turn`, the number of model replies in the
conversation, so concurrent attempts each get all of it; its last item repeats. An error in a list therefore never
clears: to fail only at first, use a function, which gets each `Request`. A string stands for `Reply(text)`.

The tiny call that checks a model before a campaign gets `check_reply`, and is listed in `checks` instead.

The server has its own thread, so the same `with` serves sync and async tests. Assay streams no replies, so neither
does this server.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from assay_core.models.endpoint import ModelEndpoint

PROVIDERS = ("openai", "anthropic", "gemini")


@dataclass
class Reply:
    text: str = ""
    # Pairs of tool name and arguments. For OpenAI, arguments given as a string are sent as they are.
    calls: list = field(default_factory=list)
    thinking: str = ""
    # Stopped at the token limit.
    cut: bool = False
    # The prompt tokens include the cached ones, and the completion tokens the reasoning ones.
    prompt_tokens: int = 10
    completion_tokens: int = 5
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    # With any status but 200, `text` is the error's message.
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    # Close the connection without an answer.
    drop: bool = False
    # Sent as JSON in place of the provider's format.
    body: object = None


def call(tool, arguments, **options):
    return Reply(calls=[(tool, arguments)], **options)


def bash(command, **options):
    return call("bash", {"command": command}, **options)


@dataclass
class Request:
    provider: str
    path: str
    # Names in lower case.
    headers: dict
    body: dict

    @property
    def messages(self):
        return self.body["contents" if self.provider == "gemini" else "messages"]

    @property
    def turn(self):
        return sum(message["role"] in ("assistant", "model") for message in self.messages)

    @property
    def prompt(self):
        """The first user message."""
        blocks = _blocks(next(message for message in self.messages if message["role"] == "user"))
        return "".join(block.get("text", "") for block in blocks)

    @property
    def tool_results(self):
        """The text of every tool result in the conversation."""
        if self.provider == "openai":
            return [json.loads(message["content"])["result"] for message in self.messages if message["role"] == "tool"]
        blocks = [block for message in self.messages for block in _blocks(message)]
        if self.provider == "anthropic":
            return [block["content"] for block in blocks if block["type"] == "tool_result"]
        return [block["functionResponse"]["response"]["result"] for block in blocks if "functionResponse" in block]


def _blocks(message):
    content = message.get("parts") or message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class ModelServer:
    def __init__(self, script, check_reply="OK"):
        self.script = script
        self.check_reply = check_reply
        self.checks = []
        self.requests = []
        self.closing = threading.Event()

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.model = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def url(self, provider="openai"):
        return f"http://127.0.0.1:{self._http.server_port}" + ("/v1" if provider == "openai" else "")

    def endpoint(self, provider="openai", api_key=None):
        return ModelEndpoint(model=f"{provider}/scripted", base_url=self.url(provider), api_key=api_key)

    def reply_to(self, request):
        is_check = request.prompt == "Reply with the word OK."
        (self.checks if is_check else self.requests).append(request)
        script = [self.check_reply] if is_check else self.script
        reply = script(request) if callable(script) else script[min(request.turn, len(script) - 1)]
        return Reply(reply) if isinstance(reply, str) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider = next((name for mark, name in _ROUTES.items() if mark in self.path), None)
        if provider is None:
            self.send_error(404)
            return
        request = Request(provider, self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        reply = None if model.closing.is_set() else model.reply_to(request)
        if reply is None or model.closing.wait(reply.delay) or reply.drop:
            self.close_connection = True
            return
        render = _FORMATS[provider] if reply.status == 200 else _error
        content = json.dumps(render(reply, request) if reply.body is None else reply.body).encode()
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **reply.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def _error(reply, request):
    return {"type": "error", "error": {"code": reply.status, "type": "error", "message": reply.text or "scripted"}}


def _openai(reply, request):
    message = {"role": "assistant", "content": reply.text or None}
    if reply.thinking:
        message["reasoning_content"] = reply.thinking
    if reply.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{request.turn}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
            }
            for index, (name, args) in enumerate(reply.calls)
        ]
    reason = "length" if reply.cut else "tool_calls" if reply.calls else "stop"
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": reply.prompt_tokens,
            "completion_tokens": reply.completion_tokens,
            "total_tokens": reply.prompt_tokens + reply.completion_tokens,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
            "completion_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
        },
    }


def _anthropic(reply, request):
    blocks = [{"type": "thinking", "thinking": reply.thinking, "signature": "signed"}] if reply.thinking else []
    blocks += [{"type": "text", "text": reply.text}] if reply.text else []
    blocks += [
        {"type": "tool_use", "id": f"toolu_{request.turn}_{index}", "name": name, "input": args}
        for index, (name, args) in enumerate(reply.calls)
    ]
    return {
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": blocks,
        "stop_reason": "max_tokens" if reply.cut else "tool_use" if reply.calls else "end_turn",
        "usage": {
            "input_tokens": reply.prompt_tokens - reply.cached_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "output_tokens": reply.completion_tokens,
            "output_tokens_details": {"thinking_tokens": reply.reasoning_tokens},
        },
    }


def _gemini(reply, request):
    parts = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
    parts += [{"text": reply.text}] if reply.text else []
    parts += [{"functionCall": {"name": name, "args": args}} for name, args in reply.calls]
    reason = "MAX_TOKENS" if reply.cut else "STOP"
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": reply.prompt_tokens,
            "cachedContentTokenCount": reply.cached_tokens,
            "candidatesTokenCount": reply.completion_tokens - reply.reasoning_tokens,
            "thoughtsTokenCount": reply.reasoning_tokens,
            "totalTokenCount": reply.prompt_tokens + reply.completion_tokens,
        },
    }


_ROUTES = {"/v1/chat/completions": "openai", "/v1/messages": "anthropic", ":generateContent": "gemini"}
_FORMATS = {"openai": _openai, "anthropic": _anthropic, "gemini": _gemini}
