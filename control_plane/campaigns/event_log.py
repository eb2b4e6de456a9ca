"""An attempt's transcript: one JSON event per line, numbered from 1."""

import time
from itertools import islice
from pathlib import Path

from assay_core.submission import Usage
from control_plane.attempt.spec import Event
from control_plane.campaigns.views import EventPage, NumberedEvent


class EventLog:
    """Appends to the log, and keeps the totals of all that it holds, earlier tries included."""

    def __init__(self, path: Path) -> None:
        self.count = 0
        self.usage = Usage()
        # Unbuffered, so that an event is in the file before a crash can lose it.
        self._file = path.open("a+b", buffering=0)
        if self._file.tell():
            self._recover(path)

    def _recover(self, path: Path) -> None:
        whole_bytes = 0
        with path.open("rb") as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    whole_bytes += len(line)
                    self._tally(Event.model_validate_json(line))
        # A crash may have left half a line.
        self._file.truncate(whole_bytes)

    def append(self, event: Event) -> None:
        self._tally(event)
        line = memoryview(event.model_dump_json(exclude_none=True).encode() + b"\n")
        while line:
            line = line[self._file.write(line) :]

    def notice(self, text: str) -> None:
        self.append(Event(kind="notice", time=time.time(), text=text))

    def _tally(self, event: Event) -> None:
        self.count += 1
        if event.usage:
            self.usage += event.usage

    def close(self) -> None:
        self._file.close()


def read_events(path: Path, after: int, limit: int) -> EventPage:
    if not path.exists():
        return EventPage(events=[], latest_sequence=0, total=0)
    with path.open("rb") as file:
        # The last line may be in the middle of being written.
        lines = (line for line in file if line.endswith(b"\n"))
        skipped = sum(1 for _ in islice(lines, after))
        events = [
            NumberedEvent(sequence=sequence, event=Event.model_validate_json(line))
            for sequence, line in enumerate(islice(lines, limit), skipped + 1)
        ]
        latest = skipped + len(events)
        return EventPage(events=events, latest_sequence=latest, total=latest + sum(1 for _ in lines))
