"""Writes a transcript: one JSON event per line."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from assay_core.submission import Usage
from control_plane.attempt.spec import Event


class EventLog:
    """Appends to the log, and keeps the totals of all that it holds, earlier tries included."""

    def __init__(self, path: Path) -> None:
        self.count = 0
        self.usage = Usage()
        self.cost_usd: float | None = 0
        self._path = path
        # Unbuffered, so that an event is in the file before a crash can lose it.
        self._file = path.open("a+b", buffering=0)
        if self._file.tell():
            whole_bytes = 0
            for line in self._lines():
                whole_bytes += len(line)
                self._tally(Event.model_validate_json(line))
            # A crash may have left half a line.
            self._file.truncate(whole_bytes)

    @property
    def spend(self) -> dict[str, Any]:
        """The usage and cost columns of an attempt or a session."""
        return {**vars(self.usage), "cost_usd": self.cost_usd}

    def history(self) -> list[Event]:
        """The events since the last fresh start."""
        events: list[Event] = []
        for line in self._lines() if self.count else ():
            events.append(Event.model_validate_json(line))
            if events[-1].kind == "restart":
                events.clear()
        return events

    def append(self, event: Event) -> None:
        self._tally(event)
        line = memoryview(event.model_dump_json(exclude_none=True).encode() + b"\n")
        while line:
            line = line[self._file.write(line) :]

    def note(self, text: str, kind: Literal["notice", "restart"] = "notice") -> None:
        self.append(Event(kind=kind, time=time.time(), text=text))

    def _lines(self) -> Iterator[bytes]:
        with self._path.open("rb") as lines:
            yield from (line for line in lines if line.endswith(b"\n"))

    def _tally(self, event: Event) -> None:
        self.count += 1
        if event.usage:
            self.usage += event.usage
            self.cost_usd = None if self.cost_usd is None or event.cost_usd is None else self.cost_usd + event.cost_usd

    def close(self) -> None:
        self._file.close()
