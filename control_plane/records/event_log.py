"""Writes a transcript: one JSON event per line."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from assay_core.submission import Usage
from control_plane.attempt.spec import Event


class EventLog:
    """Appends to the log, and keeps the totals of all that it holds, earlier tries included."""

    def __init__(self, path: Path) -> None:
        self.count = 0
        self.usage = Usage()
        self.cost_usd: float | None = 0
        self._path = path
        self._failure: OSError | None = None
        # Unbuffered, so that an event is in the file before a crash can lose it.
        self._file = path.open("a+b", buffering=0)
        if self._file.tell():
            whole_bytes = 0
            for event, size in self._read():
                whole_bytes += size
                self._tally(event)
            self._file.truncate(whole_bytes)

    @property
    def spend(self) -> dict[str, Any]:
        """The usage and cost columns of an attempt or a session."""
        return {**vars(self.usage), "cost_usd": self.cost_usd}

    def history(self) -> list[Event]:
        """The events since the last fresh start."""
        events: list[Event] = []
        for event, _ in self._read() if self.count else ():
            events.append(event)
            if event.kind == "restart":
                events.clear()
        return events

    def append(self, event: Event) -> None:
        self._tally(event)
        # No line may follow a torn or a missing one, even if there is room again.
        if self._failure:
            raise self._failure
        line = memoryview(event.model_dump_json(exclude_none=True).encode() + b"\n")
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            self._failure = error
            raise

    def note(self, text: str, kind: Literal["notice", "restart"] = "notice") -> None:
        self.append(Event(kind=kind, time=time.time(), text=text))

    def _read(self) -> Iterator[tuple[Event, int]]:
        """Events and their sizes, up to the first line that a crash tore or a power cut garbled."""
        with self._path.open("rb") as lines, suppress(ValidationError):
            yield from ((Event.model_validate_json(line), len(line)) for line in lines if line.endswith(b"\n"))

    def _tally(self, event: Event) -> None:
        self.count += 1
        if event.usage:
            self.usage += event.usage
            self.cost_usd = None if self.cost_usd is None or event.cost_usd is None else self.cost_usd + event.cost_usd

    def close(self) -> None:
        self._file.close()
