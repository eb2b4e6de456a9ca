"""Writes the transcript of a user's agent from what the gateway sees and is told, each step once."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel

from control_plane.attempt.agents.base import Attempt
from control_plane.attempt.gateway.replies import Call, Json, Reply
from control_plane.attempt.gateway.routes import Result

_RESULT_LENGTH = 16_000


class Step(BaseModel):
    """What an ADK agent's host reports."""

    kind: Literal["thinking", "message", "tool_call", "tool_result", "notice"]
    author: str | None = None
    text: str = ""
    call_id: str = ""
    tool_name: str = ""
    args: Json = {}
    succeeded: bool = True


@dataclass
class ToolUse:
    call: Call
    # In the transcript. A model may give the same id twice, or none.
    recorded_id: str
    began: float
    # Whether a span has told of it.
    traced: bool = False


class Recorder:
    def __init__(self, attempt: Attempt, *, reports_steps: bool) -> None:
        self.transcript = attempt.transcript
        # An agent that reports its steps knows more than the wire shows: who acted, and every result.
        self.reports_steps = reports_steps
        self.tools: list[ToolUse] = []
        self._said: set[str] = set()

    def notice_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self.transcript.notice(text)

    def reply(self, reply: Reply, duration_ms: int) -> None:
        self.transcript.model_call(reply.usage, duration_ms)
        if self.reports_steps:
            return
        if reply.thinking:
            self.transcript.thinking(reply.thinking)
        if reply.text.strip():
            self.transcript.message(reply.text.strip())
        for call in () if reply.cut else reply.calls:
            self.tool_call(call)

    def results(self, results: Iterable[Result]) -> None:
        for result in () if self.reports_steps else results:
            self.result(result)

    def step(self, step: Step) -> None:
        with self.transcript.by(step.author):
            if step.kind == "tool_call":
                self.tool_call(Call(step.call_id, step.tool_name, step.args))
            elif step.kind == "tool_result":
                self.result(Result(step.call_id or step.tool_name, step.text, step.succeeded))
            elif step.kind == "notice":
                self.notice_once(step.text)
            elif step.kind == "thinking":
                self.transcript.thinking(step.text)
            else:
                self.transcript.message(step.text)

    def tool_call(self, call: Call) -> ToolUse:
        usable = call.id and call.id == self.transcript.clean(call.id) and call.id not in self.transcript.tool_calls
        self.tools.append(use := ToolUse(call, call.id if usable else f"call_{uuid4().hex}", time.monotonic()))
        self.transcript.tool_call(use.recorded_id, call.name or "unnamed", call.args)
        return use

    def result(self, result: Result) -> None:
        for use in self.tools:
            if (use.call.id or use.call.name) == result.key and self.transcript.awaits_result(use.recorded_id):
                self.finish(use, result, round((time.monotonic() - use.began) * 1000))
                return

    def finish(self, use: ToolUse, result: Result, duration_ms: int) -> None:
        # Cleaned first, since a cut could leave half a secret.
        text, half = self.transcript.clean(result.text), _RESULT_LENGTH // 2
        if len(text) > _RESULT_LENGTH:
            text = f"{text[:half]}\n[{len(text) - _RESULT_LENGTH} characters left out here]\n{text[-half:]}"
        self.transcript.tool_result(use.recorded_id, text, succeeded=result.succeeded, duration_ms=duration_ms)
