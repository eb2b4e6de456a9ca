"""Carries an agent's model calls: the turn limit, the permit, the retries, and the reply on its way back."""

import asyncio
import json
import random
import re
import time
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.faults import FaultKind, ModelFault, diagnose, kind_of
from assay_core.models.text import clean_text
from control_plane.attempt.agents.base import AgentStopped, Attempt
from control_plane.attempt.clock import milliseconds_since
from control_plane.attempt.gateway import upstream
from control_plane.attempt.gateway.recorder import Recorder
from control_plane.attempt.gateway.replies import Json, Reply, error_in
from control_plane.attempt.gateway.routes import Route
from control_plane.attempt.spec import Ending

# A stream is held back from here on, so that the reply is on record before the agent can act on its end.
_STREAM_END = re.compile(
    rb'"(finish_reason|finishReason|stop_reason)":\s*"|^(event: ?|data: ?\{"type": ?")response\.(completed|incomplete)'
)
_MAX_LINE_BYTES = 64 * 2**20
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)


@dataclass
class Exchange:
    """One request to the model, in seconds since the epoch, as spans count time."""

    began: float
    ended: float | None = None
    reply_id: str = ""


class Relay:
    def __init__(self, attempt: Attempt, endpoint: ModelEndpoint, recorder: Recorder) -> None:
        self._attempt = attempt
        self._endpoint = endpoint
        self._recorder = recorder
        # While one call waits out a fault, the others wait too.
        self._waiting = asyncio.Lock()
        self._in_flight = 0
        self._call_ended = asyncio.Event()
        self._limit = attempt.spec.max_turns + (attempt.transcript.earlier_turns if attempt.spec.chat else 0)
        self.exchanges: list[Exchange] = []
        # Why the last call failed or fell short, in a way that the agent may get over.
        self.setback: AgentStopped | None = None

    async def _check_turns(self) -> None:
        # The calls in flight are paid for, so they end first. One that fails leaves its turn free.
        while self._in_flight and self._attempt.transcript.turns + self._in_flight >= self._limit:
            self._call_ended.clear()
            await self._call_ended.wait()
        if self._attempt.transcript.turns >= self._limit:
            raise AgentStopped(Ending.TURN_LIMIT, f"The agent used all of its {self._attempt.spec.max_turns} turns.")

    async def count_tokens(self, request: web.BaseRequest, path: str, body: Json) -> web.Response:
        try:
            async with await upstream.post(self._endpoint, path, request.headers, body) as response:
                return self._copy(response, await response.read())
        except (aiohttp.ClientError, TimeoutError):
            return web.Response(status=502)

    async def call(
        self, request: web.BaseRequest, route: Route, path: str, body: Json, *, hide_usage: bool
    ) -> web.StreamResponse:
        """Raises `AgentStopped` for whatever would otherwise pass for the agent's own failure."""
        await self._check_turns()
        attempt, wait, failures = self._attempt, 0.0, 0
        self._in_flight += 1
        try:
            while True:
                async with self._waiting:
                    if wait:
                        with attempt.clock.stopped():
                            await asyncio.sleep(wait)
                    await attempt.permit()
                self.exchanges.append(exchange := Exchange(time.time()))
                attempt.clock.model_called()
                try:
                    return await self._exchange(request, route, path, body, hide_usage)
                except ModelFault as fault:
                    attempt.clock.model_answered()
                    wait = self._wait_after(fault, failures := failures + 1)
                    if self._in_flight == 1:
                        attempt.clock.give_back(time.time() - exchange.began)
                finally:
                    exchange.ended = time.time()
        finally:
            self._in_flight -= 1
            self._call_ended.set()

    def _wait_after(self, fault: ModelFault, failures: int) -> float:
        if fault.kind is FaultKind.REFUSED:
            raise AgentStopped(Ending.MODEL_REFUSED, str(fault))
        transcript, asked = self._attempt.transcript, fault.retry_after
        if failures > self._attempt.spec.model_retries:
            if asked:
                transcript.failed_call(f"Asked to wait {asked:.1f} s.", asked)
            raise AgentStopped(Ending.OUTAGE, str(fault))
        wait = min(0.25 * 2.0**failures + random.uniform(0, 0.5), 30) if asked is None else asked
        transcript.failed_call(f"{fault} Trying again in {wait:.1f} s.", asked)
        return wait

    async def _exchange(
        self, request: web.BaseRequest, route: Route, path: str, body: Json, hide_usage: bool
    ) -> web.StreamResponse:
        assert route.read
        start, exchange, stream = time.monotonic(), self.exchanges[-1], web.StreamResponse()
        messages: list[Json] = []
        try:
            async with await upstream.post(self._endpoint, path, request.headers, body) as response:
                streamed = response.status == 200 and response.content_type == "text/event-stream"
                if streamed:
                    rest = await self._forward(request, response, stream, messages, hide_usage)
                    if detail := next(filter(None, map(error_in, messages)), None):
                        self._set_back(
                            Ending.CONTEXT_FULL, f"{self._endpoint.model} refused the request: {detail[:1000]}"
                        )
                        await self._write(request, stream, rest)
                        return stream
                else:
                    rest = await response.read()
                    if response.status != 200:
                        return self._rejected(response, rest)
                    messages = whole if isinstance(whole := json.loads(rest), list) else [whole]
            if not (reply := route.read(messages)).stop:
                raise ValueError(f"it broke off, or is no reply: {json.dumps(messages[-1:])[:500]}")
        except asyncio.CancelledError:
            self._record_part(route, messages, start)
            raise
        except (aiohttp.ClientError, TimeoutError, *_UNREADABLE) as error:
            fault = diagnose(error, self._endpoint)
            if stream.prepared:
                self._record_part(route, messages, start)
                # The agent has a part of it, so the call cannot be made again in place.
                self._attempt.transcript.failed_call("The reply broke off.", None)
                raise AgentStopped(Ending.OUTAGE, str(fault)) from error
            raise fault from error
        exchange.reply_id = reply.id
        self._record(reply, milliseconds_since(start))
        if not streamed:
            return self._copy(response, rest)
        await self._write(request, stream, rest)
        return stream

    async def _forward(
        self,
        request: web.BaseRequest,
        response: aiohttp.ClientResponse,
        stream: web.StreamResponse,
        messages: list[Json],
        hide_usage: bool,
    ) -> bytes:
        """Passes a stream on as it comes, and fills `messages`. Returns its end, which has not been passed on."""
        held, ending = bytearray(), False
        while line := await response.content.readline(max_line_length=_MAX_LINE_BYTES):
            if line.startswith(b"data:") and (data := line[5:].strip()) not in (b"", b"[DONE]"):
                messages.append(message := json.loads(data))
                if detail := error_in(message):
                    # A full context is the agent's to mend. Any other error here is the provider's.
                    if kind_of(400, detail) is not FaultKind.CONTEXT_FULL:
                        raise ValueError(detail)
                    ending = True
                if hide_usage and message.get("usage") and not message.get("choices"):
                    continue
            held += line
            ending = ending or bool(_STREAM_END.search(line))
            if messages and not ending and not line.strip():
                await self._write(request, stream, bytes(held))
                held.clear()
        return bytes(held)

    async def _write(self, request: web.BaseRequest, stream: web.StreamResponse, data: bytes) -> None:
        # An agent that hangs up has paid for the reply all the same, so it is read to its end.
        with suppress(ConnectionError):
            if not stream.prepared:
                stream.content_type = "text/event-stream"
                await stream.prepare(request)
            await stream.write(self._without_key(data))

    def _record(self, reply: Reply, duration_ms: int) -> None:
        self._attempt.clock.model_answered()
        self._recorder.reply(reply, duration_ms)
        cut = AgentStopped(Ending.REPLY_CUT, "The model's reply was cut off at its token limit.")
        self.setback = cut if reply.cut else None

    def _record_part(self, route: Route, messages: list[Json], start: float) -> None:
        """The tokens that an unfinished stream has reported are paid for."""
        assert route.read
        with suppress(*_UNREADABLE):
            if (usage := route.read(messages).usage).total_tokens:
                self._attempt.transcript.model_call(usage, milliseconds_since(start))

    def _set_back(self, ending: Ending, reason: str) -> None:
        self._attempt.clock.model_answered()
        self._attempt.transcript.notice(reason)
        self.setback = AgentStopped(ending, reason)

    def _rejected(self, response: aiohttp.ClientResponse, content: bytes) -> web.Response:
        """A request that is too long or malformed is the agent's to mend, so it gets the provider's answer."""
        fault = upstream.fault_of(response, content.decode(errors="replace"), self._endpoint)
        if fault.kind in (FaultKind.TRANSIENT, FaultKind.REFUSED):
            raise fault
        ending = Ending.CONTEXT_FULL if fault.kind is FaultKind.CONTEXT_FULL else Ending.AGENT_CRASHED
        self._set_back(ending, str(fault))
        return self._copy(response, content)

    def _copy(self, response: aiohttp.ClientResponse, content: bytes) -> web.Response:
        return web.Response(status=response.status, body=self._without_key(content), content_type=response.content_type)

    def _without_key(self, data: bytes) -> bytes:
        return clean_text(data.decode(errors="replace"), self._endpoint.api_key).encode()
