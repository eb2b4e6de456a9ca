"""Reads a session as ADK saves it: from `adk web`'s export, its API or `adk run --save_session`."""

import json
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from assay_core.errors import InvalidInput
from assay_core.models.text import clean_json
from assay_core.submission import Count, Usage
from assay_core.validation import describe_errors
from control_plane.attempt.spec import Event
from control_plane.attempt.transcript import Transcript

_HOW = "Export it from `adk web`, or save it with `adk run --save_session`."


# ADK writes its fields in camel case over HTTP, and in snake case elsewhere.
class _Saved(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, coerce_numbers_to_str=True)


class _Function(_Saved):
    id: str | None = None
    name: str | None = None
    args: dict[str, Any] | None = None
    response: Any = None


class _Part(_Saved):
    text: str | None = None
    thought: bool | None = None
    function_call: _Function | None = None
    function_response: _Function | None = None
    executable_code: dict[str, Any] | None = None
    code_execution_result: dict[str, Any] | None = None


class _Content(_Saved):
    role: str | None = None
    parts: list[_Part] | None = None


class _Actions(_Saved):
    artifact_delta: dict[str, Any] | None = None


class _Counts(_Saved):
    prompt_token_count: Count | None = None
    candidates_token_count: Count | None = None
    total_token_count: Count | None = None


class _Event(_Saved):
    author: str
    content: _Content | None = None
    partial: bool | None = None
    actions: _Actions | None = None
    usage_metadata: _Counts | None = None


class _Session(_Saved):
    id: str | None = None
    events: list[_Event]


@dataclass(frozen=True)
class AdkSession:
    session_id: str | None
    events: list[Event]
    # Only their names: a saved session does not hold its artifacts.
    artifacts: list[str]


def read_adk_session(content: bytes) -> AdkSession:
    try:
        raw = clean_json(json.loads(content))
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The session is not valid JSON ({error}). {_HOW}") from None
    try:
        session = _Session.model_validate({"events": raw} if isinstance(raw, list) else raw)
    except ValidationError as invalid:
        raise InvalidInput(f"This is not an ADK session: {describe_errors(invalid.errors()[:3])}. {_HOW}") from None
    events: list[Event] = []
    replay = _Replay(Transcript(events.append, None))
    # A streamed reply is saved in pieces, and then whole.
    for event in (one for one in session.events if not one.partial):
        replay.add(event)
    made = [one.actions.artifact_delta or {} for one in session.events if one.actions and one.author != "user"]
    return AdkSession(session.id, events, list(dict.fromkeys(name for delta in made for name in delta)))


class _Replay:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        # Calls that await a result, by the saved id or, where there is none, by the tool's name.
        self._waiting: dict[str | None, deque[str]] = defaultdict(deque)

    def add(self, event: _Event) -> None:
        parts, by_user = (event.content and event.content.parts) or [], event.author == "user"
        text = "".join(part.text for part in parts if part.text and not part.thought).strip()
        if not by_user and (text or any(part.function_call or part.executable_code for part in parts)):
            counts = event.usage_metadata or _Counts()
            usage = Usage(
                prompt_tokens=counts.prompt_token_count or 0,
                completion_tokens=counts.candidates_token_count or 0,
                total_tokens=counts.total_token_count or 0,
            )
            self._transcript.model_call(usage, 0)
        if text:
            (self._transcript.user if by_user else self._transcript.message)(text)
        for part in parts:
            if call := part.function_call or (
                part.executable_code and _Function(name="code", args=part.executable_code)
            ):
                self._call(call)
            ran = part.code_execution_result
            if result := part.function_response or (ran and _Function(name="code", response=ran)):
                self._result(result)

    def _call(self, call: _Function) -> None:
        call_id = str(len(self._transcript.tool_calls))
        self._waiting[call.id or call.name].append(call_id)
        self._transcript.tool_call(call_id, call.name or "unnamed", call.args or {})

    def _result(self, result: _Function) -> None:
        if not (waiting := self._waiting[result.id or result.name] or self._waiting[result.name]):
            return
        fields = result.response if isinstance(result.response, dict) else {"result": result.response}
        failed = fields.get("error") or fields.get("isError") or fields.get("status") in ("error", "failed")
        shown = fields["result"] if list(fields) == ["result"] else fields
        text = shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False)
        self._transcript.tool_result(waiting.popleft(), text, succeeded=not failed)
