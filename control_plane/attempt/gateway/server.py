"""One attempt's gateway: its port, its key, and where each request goes."""

import asyncio
import json
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from pydantic import TypeAdapter

from assay_core.models.endpoint import PROVIDERS
from control_plane.attempt.agents.base import AgentStopped, Attempt
from control_plane.attempt.gateway.recorder import Recorder, Step
from control_plane.attempt.gateway.relay import Relay
from control_plane.attempt.gateway.routes import find_route, pin, remove_web_tools
from control_plane.attempt.gateway.spans import SpanReceiver, read_spans
from control_plane.attempt.spec import Ending, PermitRequest

_MAX_BODY_BYTES = 64 * 2**20
_MAX_REQUESTS_AT_ONCE = 64
_LAST_CALLS_SECONDS = 30
_STEPS = TypeAdapter(list[Step])


def _error(status: int, message: str) -> web.Response:
    """In a shape that all three providers' clients read."""
    error = {"code": status, "type": "invalid_request_error", "message": message}
    return web.json_response({"type": "error", "error": error}, status=status)


class Gateway:
    def __init__(self, attempt: Attempt, *, reports_steps: bool) -> None:
        self._attempt = attempt
        self._key = f"sk-assay-{secrets.token_hex(24)}"
        attempt.transcript.conceal(self._key)
        self._recorder = Recorder(attempt, reports_steps=reports_steps)
        self._relay = Relay(attempt, attempt.spec.model, self._recorder) if attempt.spec.model else None
        self._spans = SpanReceiver(self._recorder, self._relay.exchanges if self._relay else [])
        self._handlers: set[asyncio.Task[Any]] = set()
        self._open = True
        # Set when the agent must not go on.
        self.stop: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        # A call to an API that the campaign's model does not speak.
        self.misdirected: AgentStopped | None = None

    @property
    def setback(self) -> AgentStopped | None:
        return self._relay.setback if self._relay else None

    @property
    def model_answered(self) -> bool:
        return bool(self._relay and self._relay.exchanges)

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[dict[str, str]]:
        """Gives the variables that lead an agent here."""
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        connections = web.Server(self._handle, access_log=None)
        server = await asyncio.get_running_loop().create_server(connections, sock=listener)
        try:
            yield self._variables(url)
        finally:
            self._open = False
            server.close()
            for handler in self._handlers:
                handler.cancel()
            for connection in connections.connections:
                connection.force_close()
            if self._handlers:
                await asyncio.wait(self._handlers)

    async def finish_calls(self) -> None:
        """A call that the agent left behind costs as much as any other."""
        if self._handlers:
            await asyncio.wait(self._handlers, timeout=_LAST_CALLS_SECONDS)

    def _variables(self, url: str) -> dict[str, str]:
        model = self._attempt.spec.model
        return {
            **{name: self._key for provider in PROVIDERS.values() for name in provider.key_variables},
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{url}/v1"),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "GOOGLE_GEMINI_BASE_URL"), url),
            "GEMINI_API_BASE": f"{url}/v1beta",
            "GOOGLE_GENAI_USE_VERTEXAI": "false",
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1,localhost"),
            "OTEL_EXPORTER_OTLP_ENDPOINT": url,
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_HEADERS": f"x-api-key={self._key}",
            "ASSAY_GATEWAY_URL": url,
            "ASSAY_GATEWAY_KEY": self._key,
            **({"ASSAY_MODEL": model.name, "ASSAY_PROVIDER": model.provider} if model else {}),
        }

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        headers = request.headers
        given = [
            headers.get(name, "").removeprefix("Bearer ") for name in ("authorization", "x-api-key", "x-goog-api-key")
        ]
        if not any(
            key.isascii() and secrets.compare_digest(key, self._key) for key in (*given, request.query.get("key", ""))
        ):
            return _error(401, "This is not the attempt's key. Take it from the provider's usual variable.")
        if not self._open or len(self._handlers) >= _MAX_REQUESTS_AT_ONCE:
            return _error(429, f"An attempt may have {_MAX_REQUESTS_AT_ONCE} requests open at once.")
        handler = asyncio.create_task(self._answer(request))
        self._handlers.add(handler)
        handler.add_done_callback(self._handlers.discard)
        return await asyncio.shield(handler)

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            return await self._dispatch(request, await request.clone(client_max_size=_MAX_BODY_BYTES).read())
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ConnectionError) as error:
            return _error(400, f"The request cannot be read: {error}")
        except web.HTTPException as error:
            return _error(error.status, error.reason)
        except Exception as error:
            if not self.stop.done():
                self.stop.set_result(error)
            # No answer, which the agent could only misread: it is about to be ended.
            await asyncio.Event().wait()
            raise

    async def _dispatch(self, request: web.BaseRequest, content: bytes) -> web.StreamResponse:
        model = self._attempt.spec.model
        if request.method == "GET" and request.path in ("/v1/models", "/models") and model:
            return web.json_response({"object": "list", "data": [{"id": model.name, "object": "model"}]})
        if request.path == "/assay/steps":
            for step in _STEPS.validate_python(json.loads(content)):
                self._recorder.step(step)
        elif request.path == "/v1/traces":
            await self._take_spans(content, request.content_type)
        elif request.path not in ("/v1/metrics", "/v1/logs"):
            return await self._call_model(request, content)
        return (
            web.json_response({})
            if request.content_type == "application/json"
            else web.Response(content_type="application/x-protobuf")
        )

    async def _take_spans(self, content: bytes, content_type: str) -> None:
        """These calls have been made, so the limits can only end the agent after the fact."""
        spec, transcript = self._attempt.spec, self._attempt.transcript
        if sum(map(self._spans.take, sorted(read_spans(content, content_type), key=lambda span: span.ended))):
            if transcript.turns - (transcript.earlier_turns if spec.chat else 0) > spec.max_turns:
                raise AgentStopped(Ending.TURN_LIMIT, f"The agent used more than its {spec.max_turns} turns.")
            self._attempt.ask(permit := PermitRequest())
            await permit.wait()

    async def _call_model(self, request: web.BaseRequest, content: bytes) -> web.StreamResponse:
        spec, recorder = self._attempt.spec, self._recorder
        if request.method != "POST" or not (found := find_route(request.path)):
            recorder.notice_once(refusal := f"The gateway does not pass on {request.method} {request.path[:100]}.")
            return _error(404, refusal)
        (route, parts), model = found, spec.model
        if not (self._relay and model and model.provider == route.provider):
            reason = (
                f"The agent called the {route.provider} API, "
                f"but the campaign's model is {model.model if model else 'none'}. "
                f"Run it with --model {route.provider}/NAME."
            )
            self.misdirected = AgentStopped(Ending.MODEL_REFUSED, reason)
            recorder.notice_once(reason)
            return _error(400, reason)
        body = json.loads(content)
        if (asked := parts.get("asked") or body.get("model")) and asked != model.name:
            recorder.notice_once(f"The agent names the model {str(asked)[:100]}. {model.model} runs in its place.")
        if not spec.sandbox.network and remove_web_tools(body):
            recorder.notice_once(
                "The provider's own web tools were taken out of a request: this campaign has no network."
            )
        wants_usage = (body.get("stream_options") or {}).get("include_usage")
        pin(body, route, model)
        path = route.upstream.format(**parts, model=model.name) + (
            "?alt=sse" if request.query.get("alt") == "sse" else ""
        )
        if route.read is None:
            return await self._relay.count_tokens(request, path, body)
        recorder.results(route.results(body))
        return await self._relay.call(
            request, route, path, body, hide_usage=route.upstream == "/chat/completions" and not wants_usage
        )
