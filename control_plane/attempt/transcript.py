"""What an agent did. The outcome is summed from the events, so the two always agree."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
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
        self._secrets = [secret]
        self._author: str | None = None
        for event in history:
            self._add_up(event)
        self.earlier_turns = self.turns

    def conceal(self, secret: str) -> None:
        # The longest first, since one may hold another.
        self._secrets = sorted([*self._secrets, secret], key=lambda one: -len(one or ""))

    @contextmanager
    def by(self, author: str | None) -> Iterator[None]:
        """Names the author of the events recorded within. Await nothing there."""
        self._author = author
        try:
            yield
        finally:
            self._author = None

    def awaits_result(self, call_id: str) -> bool:
        return call_id in self._unanswered

    def reported_call(self, usage: Usage, duration_ms: int, model: str) -> None:
        self._record(kind="model_call", turn=self.turns + 1, usage=usage, duration_ms=duration_ms, model=model)

    def user(self, text: str, user_turn: int | None = None) -> None:
        self._record(kind="user", text=text, user_turn=user_turn)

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
        return reduce(clean_text, self._secrets, text)

    def _record(self, **fields: Any) -> None:
        if self._author:
            fields["author"] = self._author
        cleaned = {name: reduce(clean_json, self._secrets, value) for name, value in fields.items()}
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
