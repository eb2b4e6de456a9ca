"""Puts the files that come back from a node in place of the attempt's own."""

import shutil
import stat
from contextlib import suppress
from pathlib import Path

from assay_core.paths import remove_tree
from assay_core.submission import MAX_ARTIFACT_BYTES, MAX_ARTIFACTS
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.spec import AttemptSpec, Ending, Outcome
from control_plane.executors.cluster.parcels import ENTRY_BYTES, Batch, Unpacker, stamps

WORKSPACE = "workspace"
_RESULTS = (WORKSPACE, "turns")
AGENT_FOLDERS = (*_RESULTS, "home", "tmp")
# Of the files that are not submitted.
RETURN_BYTES = 2**30
_MAX_BYTES = RETURN_BYTES + MAX_ARTIFACTS * (MAX_ARTIFACT_BYTES + ENTRY_BYTES)
_MAY_GO_ON = {Ending.OUTAGE, Ending.MODEL_REFUSED, Ending.WORKER_LOST}


class Homecoming:
    """Made before the files leave, since it notes what was there."""

    def __init__(self, spec: AttemptSpec) -> None:
        self._spec = spec
        self._folder = AttemptFolder(spec.folder)
        self._folder.create()
        self._arriving = spec.folder / "arriving"
        self._sent = stamps(spec.folder, [WORKSPACE])
        self._bytes = 0

    def leave(self) -> None:
        self._folder.stale.touch()

    def expect(self, outcome: Outcome | None) -> tuple[str, ...]:
        """The folders to fetch. Only an agent that may go on needs its home and its temporary files."""
        goes_on = self._spec.chat or outcome is None or outcome.ending in _MAY_GO_ON
        self._tops: tuple[str, ...] = AGENT_FOLDERS if goes_on else _RESULTS
        # Without bubblewrap the prompt names the workspace by its path on the node, which the next leg will not have.
        self._can_match = not goes_on or self._spec.chat or self._spec.sandbox.backend == "bubblewrap"
        self._artifacts = [f"{WORKSPACE}/{path}" for path in outcome.artifacts] if outcome else []
        remove_tree(self._arriving)
        self._unpacker = Unpacker(self._arriving / "new", self._tops)
        return self._tops

    def add(self, batch: Batch) -> None:
        self._bytes += sum(len(piece.data) + ENTRY_BYTES * (piece.kind != "more") for piece in batch.pieces)
        if self._bytes > _MAX_BYTES:
            raise ValueError("the node sent more than the limit")
        self._unpacker.add(batch.pieces)
        if batch.last:
            self._settle(batch.whole)

    def _settle(self, whole: bool) -> None:
        # They are opened by name to be submitted, so each must be a plain file that came in this folder.
        if missing := [path for path in self._artifacts if path not in self._unpacker.files]:
            raise ValueError(f"{missing[0]!r} is to be submitted, and did not come")
        if self._spec.chat:
            self._keep_uploads(whole)
        for top in self._tops:
            with suppress(FileNotFoundError):
                (self._folder.root / top).rename(self._arriving / top)
            (self._arriving / "new" / top).rename(self._folder.root / top)
        if whole and self._can_match:
            self._folder.stale.unlink(missing_ok=True)
        discard(self._arriving)

    def _keep_uploads(self, whole: bool) -> None:
        """A person may upload while the agent is away, and an earlier file may not have fitted on the way back."""
        for path, stamp in stamps(self._folder.root, [WORKSPACE]).items():
            left_out = not whole and path not in self._unpacker.files
            if stat.S_ISREG(stamp[0]) and (left_out or stamp != self._sent.get(path)):
                # The agent may have put something else in its way.
                with suppress(FileExistsError, IsADirectoryError):
                    self._unpacker.adopt(self._folder.root / path, path)


def discard(folder: Path) -> None:
    """Starts no process in the usual case."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        remove_tree(folder)
