"""Reads any part of a transcript, while it grows."""

import threading
from array import array
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel

from control_plane.attempt.spec import Event


class NumberedEvent(BaseModel):
    # From 1.
    sequence: int
    event: Event


class EventPage(BaseModel):
    events: list[NumberedEvent]
    # Of the last event given, so that passing it as `after` misses nothing.
    latest_sequence: int
    total: int


class _Index:
    """Where each whole line ends. A log only grows, so each byte is scanned once however often it is read."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._ends = array("Q", [0])
        self._scanning = threading.Lock()

    def lines(self, after: int, limit: int) -> tuple[list[bytes], int]:
        with self._path.open("rb") as file:
            with self._scanning:
                file.seek(self._ends[-1])
                for line in file:
                    # The last line may be half written. A power cut leaves NULs, which a resume cuts off.
                    if not line.endswith(b"\n") or b"\0" in line:
                        break
                    self._ends.append(self._ends[-1] + len(line))
                total = len(self._ends) - 1
            first = min(after, total)
            file.seek(self._ends[first])
            return [file.readline() for _ in range(min(limit, total - first))], total


_index = lru_cache(maxsize=256)(_Index)


def read_events(path: Path, after: int, limit: int) -> EventPage:
    lines, total = _index(path).lines(after, limit) if path.exists() else ([], 0)
    events = [
        NumberedEvent(sequence=sequence, event=Event.model_validate_json(line))
        for sequence, line in enumerate(lines, after + 1)
    ]
    for numbered in events:
        # The events that follow it show the reply.
        numbered.event.reply = None
    return EventPage(events=events, latest_sequence=min(after, total) + len(events), total=total)
