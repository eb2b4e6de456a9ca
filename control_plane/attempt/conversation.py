"""The user's side of a scripted conversation. What a turn produced is put aside before the next one is sent."""

import asyncio
import hashlib
from collections.abc import Callable
from itertools import chain, zip_longest
from pathlib import Path

from assay_core.errors import AssayError, NotFound
from assay_core.paths import remove_tree, write_atomically
from assay_core.submission import MAX_ARTIFACT_BYTES, MAX_ARTIFACTS, TurnWork
from assay_core.workspace import collect_artifacts
from control_plane.attempt.clock import Clock
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.spec import LIMITS, AttemptSpec, Ending, Event, Outcome
from control_plane.attempt.transcript import Transcript
from control_plane.records.files import WorkspaceFiles

# In the workspace, once the agent has gone: the files of each turn, as they are submitted.
TURN_FILES = ".turns"


class Conversation:
    def __init__(self, spec: AttemptSpec, clock: Clock, emit: Callable[[Event], None]) -> None:
        self._spec = spec
        self._clock = clock
        self._emit = emit
        self._folder = AttemptFolder(spec.folder)
        start = max((index for index, event in enumerate(spec.history) if event.user_turn), default=0)
        self.turn = max((event.user_turn or 1 for event in spec.history), default=1)
        # Of the turn that is under way.
        self._events = spec.history[start:]
        self._began_ms = sum(event.duration_ms or 0 for event in spec.history[:start])

    def observe(self, event: Event) -> None:
        self._events.append(event)
        self._emit(event)

    def check_resumable(self) -> None:
        if not all(self._record_of(turn).exists() for turn in range(1, self.turn)):
            raise AssayError("The work of the conversation's earlier turns is not on this machine.")

    async def next_turn(self, transcript: Transcript) -> str | None:
        if self.turn > len(self._spec.follow_ups):
            return None
        transcript.cut_off_tool_calls()
        now_ms = self._clock.elapsed_ms
        with self._clock.stopped():
            await asyncio.to_thread(self._put_aside, now_ms, truncated=False)
        prompt = transcript.clean(self._spec.follow_ups[self.turn - 1].strip())
        self.turn, self._events, self._began_ms = self.turn + 1, [], now_ms
        transcript.user(prompt, user_turn=self.turn)
        return prompt

    def conclude(self, outcome: Outcome) -> None:
        """Gives the outcome its turns, and their files in place of the workspace's. The agent has stopped by now."""
        if outcome.ending == Ending.FINISHED and self.turn <= len(self._spec.follow_ups):
            outcome.ending, outcome.error = Ending.FAULT, "This kind of agent was not given the later turns."
        if outcome.ending not in {Ending.FINISHED, *LIMITS}:
            return
        self._put_aside(outcome.active_ms, truncated=outcome.ending in LIMITS)
        turns = [TurnWork.model_validate_json(self._record_of(n).read_bytes()) for n in range(1, self.turn + 1)]
        names = _names_to_submit(turns)
        published = self._folder.workspace / TURN_FILES
        if published.is_symlink():
            published.unlink()
        remove_tree(published)
        for digest, name in names.items():
            (self._folder.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder.workspace / name).write_bytes((self._folder.turns / digest).read_bytes())
        for number, turn in enumerate(turns, 1):
            for path in [path for path, digest in turn.files.items() if digest not in names]:
                outcome.omitted[f"{TURN_FILES}/{number}/{path}"] = f"more than {MAX_ARTIFACTS} files over all turns"
            turn.files = {path: names[digest] for path, digest in turn.files.items() if digest in names}
        outcome.turns, outcome.artifacts = turns, list(names.values())

    def _put_aside(self, now_ms: int, *, truncated: bool) -> None:
        spec, store = self._spec, self._folder.turns
        store.mkdir(exist_ok=True)
        said = "\n".join([spec.prompt, *spec.follow_ups[: self.turn - 1]])
        files = {}
        for path in collect_artifacts(self._folder.workspace, spec.inputs, said)[0]:
            if path.partition("/")[0] != TURN_FILES and (content := _read(self._folder.workspace, path)) is not None:
                files[path] = hashlib.sha256(content).hexdigest()
                (store / files[path]).write_bytes(content)
        alone = Transcript(lambda _: None, None, self._events)
        work = TurnWork(
            answer=alone.answer,
            num_turns=alone.turns,
            usage=alone.usage,
            tool_calls=list(alone.tool_calls.values()),
            active_ms=max(0, now_ms - self._began_ms),
            truncated=truncated,
            files=files,
        )
        write_atomically(self._record_of(self.turn), work.model_dump_json())

    def _record_of(self, turn: int) -> Path:
        return self._folder.turns / f"{turn}.json"


def _read(workspace: Path, path: str) -> bytes | None:
    """None if an agent that is still running has put something else in the file's place."""
    try:
        with WorkspaceFiles(workspace).open(path) as file:
            return file.read(MAX_ARTIFACT_BYTES)
    except NotFound:
        return None


def _names_to_submit(turns: list[TurnWork]) -> dict[str, str]:
    """By content, which is sent once. The turns choose in rotation, so that none can use up the others' share."""
    first_seen: dict[str, str] = {}
    for number, turn in enumerate(turns, 1):
        for path, digest in turn.files.items():
            first_seen.setdefault(digest, f"{TURN_FILES}/{number}/{path}")
    in_rotation = chain.from_iterable(zip_longest(*(turn.files.values() for turn in turns)))
    return {digest: first_seen[digest] for digest in list(dict.fromkeys(filter(None, in_rotation)))[:MAX_ARTIFACTS]}
