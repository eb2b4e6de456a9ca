"""What an agent did. The outcome is summed from the events, so the two always agree."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from assay_core.models.text import clean_json, clean_text
from assay_core.submission import ToolCall, Usage
from control_plane.attempt.spec import Event

_EXCERPT_LENGTH = 500
CUT_OFF = (
    "This call was cut off before it finished, and was not run again. It may have had all, part or none of its effect."
)


class Transcript:
    def __init__(self, emit: Callable[[Event], None], secret: str | None, history: Sequence[Event] = ()) -> None:
        self.turns = 0
        self.usage = Usage()
        self.answer = ""
        self.tool_calls: dict[str, ToolCall] = {}
        self._unanswered: list[str] = []
        self._emit = emit
        self._secret = secret
        for event in history:
            self._add_up(event)
        self.earlier_turns = self.turns

    def user(self, text: str) -> None:
        self._record(kind="user", text=text)

    def model_call(self, usage: Usage, duration_ms: int, reply: str | None = None) -> None:
        self._record(kind="model_call", turn=self.turns + 1, usage=usage, duration_ms=duration_ms, reply=reply)

    def thinking(self, text: str) -> None:
        self._record(kind="thinking", text=text)

    def message(self, text: str) -> None:
        self._record(kind="message", text=text)

    def notice(self, text: str) -> None:
        self._record(kind="notice", text=text)

    def failed_call(self, text: str, retry_after: float | None) -> None:
        self._record(kind="notice", text=text, succeeded=False, retry_after=retry_after)

    def tool_call(self, call_id: str, tool_name: str, args: dict[str, Any]) -> None:
        self._record(kind="tool_call", call_id=call_id, tool_name=tool_name, args=args)

    def tool_result(self, call_id: str, text: str, *, succeeded: bool, duration_ms: int | None = None) -> None:
        self._record(
            kind="tool_result",
            call_id=call_id,
            tool_name=self.tool_calls[call_id].tool_name,
            text=text,
            succeeded=succeeded,
            duration_ms=duration_ms,
        )

    def cut_off_tool_calls(self) -> None:
        for call_id in list(self._unanswered):
            self.tool_result(call_id, CUT_OFF, succeeded=False)

    def clean(self, text: str) -> str:
        return clean_text(text, self._secret)

    def _record(self, **fields: Any) -> None:
        cleaned = {name: clean_json(value, self._secret) for name, value in fields.items()}
        event = Event(**{"time": time.time(), "turn": self.turns} | cleaned)
        self._add_up(event)
        self._emit(event)

    def _add_up(self, event: Event) -> None:
        call_id = event.call_id or ""
        if event.kind == "model_call":
            self.turns += 1
            self.usage += event.usage or Usage()
        elif event.kind == "message":
            self.answer = event.text or ""
        elif event.kind == "tool_call":
            self.tool_calls[call_id] = ToolCall(
                step=len(self.tool_calls) + 1,
                call_index=len(self._unanswered),
                tool_name=event.tool_name or "",
                args=event.args or {},
            )
            self._unanswered.append(call_id)
        elif event.kind == "tool_result":
            self.tool_calls[call_id].observation_excerpt = (event.text or "")[:_EXCERPT_LENGTH]
            self.tool_calls[call_id].succeeded = bool(event.succeeded)
            self._unanswered.remove(call_id)
