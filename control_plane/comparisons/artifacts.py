"""How the files that two attempts submitted differ."""

import hashlib
from collections.abc import Collection
from typing import Literal, NamedTuple

from pydantic import BaseModel

from assay_core.errors import NotFound
from control_plane.analysis.divergence import text_diff
from control_plane.records.files import WorkspaceFiles, chunks
from control_plane.records.previews import MAX_BYTES

_MAX_DIFFS = 20


class FileChange(BaseModel):
    path: str
    # Missing: it was submitted, and is no longer on disk.
    change: Literal["added", "removed", "changed", "same", "missing"]
    binary: bool = False
    diff: list[str] = []
    # There may be differences that `diff` does not hold.
    cut: bool = False


class Submitted(NamedTuple):
    files: WorkspaceFiles
    paths: Collection[str]

    def read(self, path: str) -> tuple[bytes, bytes | None]:
        """The file's start and its hash."""
        if path not in self.paths:
            return b"", None
        file = self.files.open(path)
        digest = hashlib.sha256(start := file.read(MAX_BYTES))
        for chunk in chunks(file):
            digest.update(chunk)
        return start, digest.digest()


def file_changes(baseline: Submitted, candidate: Submitted) -> list[FileChange]:
    changes: list[FileChange] = []
    diffs = 0
    for path in sorted({*baseline.paths, *candidate.paths}):
        try:
            (before, old), (after, new) = baseline.read(path), candidate.read(path)
        except NotFound:
            changes.append(FileChange(path=path, change="missing"))
            continue
        found = FileChange(
            path=path,
            change="same" if old == new else "added" if not old else "removed" if not new else "changed",
            binary=b"\0" in before or b"\0" in after,
        )
        if old != new and not found.binary:
            diffs += 1
            if diffs <= _MAX_DIFFS:
                found.diff, found.cut = text_diff(before.decode(errors="replace"), after.decode(errors="replace"))
            found.cut |= diffs > _MAX_DIFFS or MAX_BYTES in {len(before), len(after)}
        changes.append(found)
    return changes
