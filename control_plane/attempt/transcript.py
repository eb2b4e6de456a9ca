"""What an agent did. The outcome is summed from the events, so the two always agree."""

import time
from collections.abc import Callable
from typing import Any

from assay_core.models.text import clean_json, clean_text
from assay_core.submission import ToolCall, Usage
from control_plane.attempt.spec import Event

_EXCERPT_LENGTH = 500


class Transcript:
    def __init__(self, emit: Callable[[Event], None], secret: str | None) -> None:
        self.turns = 0
        self.usage = Usage()
        self.answer = ""
        self.tool_calls: dict[str, ToolCall] = {}
        self._unanswered: list[str] = []
        self._emit = emit
        self._secret = secret

    def user(self, text: str) -> None:
        self._record(kind="user", text=text)

    def model_call(self, usage: Usage, duration_ms: int) -> None:
        self.turns += 1
        self.usage += usage
        self._record(kind="model_call", usage=usage, duration_ms=duration_ms)

    def thinking(self, text: str) -> None:
        self._record(kind="thinking", text=text)

    def message(self, text: str) -> None:
        self.answer = self._record(kind="message", text=text).text or ""

    def notice(self, text: str) -> None:
        self._record(kind="notice", text=text)

    def tool_call(self, call_id: str, tool_name: str, args: dict[str, Any]) -> None:
        event = self._record(kind="tool_call", call_id=call_id, tool_name=tool_name, args=args)
        self.tool_calls[call_id] = ToolCall(
            step=len(self.tool_calls) + 1,
            call_index=len(self._unanswered),
            tool_name=event.tool_name or "",
            args=event.args or {},
        )
        self._unanswered.append(call_id)

    def tool_result(self, call_id: str, text: str, *, succeeded: bool, duration_ms: int | None = None) -> None:
        call = self.tool_calls[call_id]
        event = self._record(
            kind="tool_result",
            call_id=call_id,
            tool_name=call.tool_name,
            text=text,
            succeeded=succeeded,
            duration_ms=duration_ms,
        )
        call.observation_excerpt = (event.text or "")[:_EXCERPT_LENGTH]
        call.succeeded = succeeded
        self._unanswered.remove(call_id)

    def cut_off_tool_calls(self) -> None:
        for call_id in list(self._unanswered):
            self.tool_result(call_id, "The attempt ended before this call finished.", succeeded=False)

    def clean(self, text: str) -> str:
        return clean_text(text, self._secret)

    def _record(self, **fields: Any) -> Event:
        cleaned = {name: clean_json(value, self._secret) for name, value in fields.items()}
        event = Event(time=time.time(), turn=self.turns, **cleaned)
        self._emit(event)
        return event
