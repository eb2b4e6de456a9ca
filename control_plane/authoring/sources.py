"""Recorded work that a question can be made from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from assay_core.errors import AssayError
from assay_core.submission import MAX_ARTIFACT_BYTES, SubmissionMeta
from assay_core.workspace import INPUTS
from control_plane.attempt.spec import Event
from control_plane.attempt.transcript import Transcript
from control_plane.authoring.files import MAX_FILES, MAX_TOTAL_BYTES, safe_path
from control_plane.authoring.models import Source
from control_plane.records.record import Record
from control_plane.records.transcripts import read_events

_MAX_EVENTS = 1_000_000


@dataclass
class Recording:
    source: Source
    owner_id: str
    events: Sequence[Event]
    # By their paths below `inputs/`.
    inputs: dict[str, bytes] = field(default_factory=dict)
    outputs: dict[str, bytes] = field(default_factory=dict)
    # Every file that the agent made, held here or not, those that it talks of first.
    artifacts: list[str] = field(default_factory=list)
    # The inputs that are not attached, with the reason for each.
    left_out: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Source, owner_id: str, record: Record, given: Iterable[str] | None = None) -> Self:
        """`given` are the inputs' paths, by default all in `inputs/`. It reads files, so call it in a thread."""
        events = [numbered.event for numbered in read_events(record.folder.events, 0, _MAX_EVENTS).events]
        start = max((index + 1 for index, event in enumerate(events) if event.kind == "restart"), default=0)
        recording = cls(source, owner_id, events[start:])
        sizes = {file.path: file.size for file in record.files.listing().files}
        inputs = {path for path in (sizes if given is None else given) if path.startswith(f"{INPUTS}/")}
        said = "\n".join(event.text or "" for event in recording.events if event.kind in ("user", "message"))[-100_000:]
        recording.artifacts = sorted(
            sizes.keys() - inputs, key=lambda path: (path.rpartition("/")[2] not in said, path.count("/"), path)
        )
        kept, left_out = _read(record, sorted(inputs & sizes.keys()), sizes)
        recording.inputs = {path.removeprefix(f"{INPUTS}/"): content for path, content in kept.items()}
        recording.left_out = left_out | dict.fromkeys(inputs - sizes.keys(), "the agent removed it")
        recording.outputs, _ = _read(record, recording.artifacts, sizes)
        return recording

    def submission(self) -> SubmissionMeta:
        done = Transcript(lambda _: None, None, self.events)
        return SubmissionMeta(
            answer=done.answer,
            num_turns=done.turns,
            usage=done.usage,
            tool_calls=list(done.tool_calls.values()),
            active_ms=sum(event.duration_ms or 0 for event in self.events),
        )


def _read(record: Record, paths: Iterable[str], sizes: dict[str, int]) -> tuple[dict[str, bytes], dict[str, str]]:
    kept: dict[str, bytes] = {}
    left_out, room = {}, MAX_TOTAL_BYTES
    for path in paths:
        if len(kept) == MAX_FILES or sizes[path] > min(room, MAX_ARTIFACT_BYTES):
            left_out[path] = "a draft has no room for it"
            continue
        try:
            with record.files.open(safe_path(path)) as file:
                kept[path] = file.read(sizes[path])
            room -= sizes[path]
        except AssayError:
            left_out[path] = "its name cannot be a data file's"
    return kept, left_out
