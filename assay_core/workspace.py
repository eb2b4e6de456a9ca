"""Where a question's inputs go in a workspace, and which of its files are submitted."""

import os
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from assay_core.paths import relative_path
from assay_core.submission import MAX_ARTIFACT_BYTES, MAX_ARTIFACTS

INPUTS = "inputs"
_CACHES = {"__pycache__", ".cache", ".git", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
# A multipart upload changes or refuses these. Surrogates stand for bytes that are not UTF-8.
_CANNOT_TRAVEL = re.compile('[\x00-\x1f\x7f"\\\\\ud800-\udfff]')
_MAX_PATH_BYTES = 1024
_MAX_OMITTED = 1000


def input_paths(declared: Collection[str]) -> dict[str, str]:
    """Where each data file goes: `inputs/` and its file name, or its whole path where names would collide."""
    paths = {name: PurePosixPath(relative_path(name)) for name in declared}
    keep_folders = any(count > 1 for count in Counter(path.name for path in paths.values()).values())
    return {name: f"{INPUTS}/{path if keep_folders else path.name}" for name, path in paths.items()}


def collect_artifacts(workspace: Path, inputs: Collection[str], prompt: str) -> tuple[list[str], dict[str, str]]:
    """The paths to submit, those named in the prompt first, and the reason for each one left out.

    Call it only when no process of the agent is left.
    """
    originals = set(inputs)
    files, omitted = [], {}
    for path, obstacle in _walk(workspace):
        if path in originals:
            continue
        if obstacle:
            omitted[os.fsencode(path).decode(errors="backslashreplace")] = obstacle
        else:
            files.append(path)
    files.sort(key=lambda path: _priority(path, prompt))
    omitted |= dict.fromkeys(files[MAX_ARTIFACTS:], f"more than {MAX_ARTIFACTS} files")
    if len(omitted) > _MAX_OMITTED:
        unlisted = f"{len(omitted) - _MAX_OMITTED} more files are not listed"
        omitted = dict(islice(omitted.items(), _MAX_OMITTED)) | {"...": unlisted}
    return files[:MAX_ARTIFACTS], omitted


def _walk(workspace: Path) -> Iterator[tuple[str, str | None]]:
    workspace.chmod(0o700)
    folders = deque([""])
    while folders:
        folder = folders.popleft()
        try:
            with os.scandir(workspace / folder) as entries:
                for entry in entries:
                    path = folder + entry.name
                    if _CANNOT_TRAVEL.search(entry.name) or len(os.fsencode(path)) > _MAX_PATH_BYTES:
                        yield path, "its name cannot be submitted"
                    elif not entry.is_dir(follow_symlinks=False):
                        yield path, _obstacle(entry)
                    elif entry.name not in _CACHES:
                        folders.append(f"{path}/")
        except OSError:
            yield folder, "not readable"


def _obstacle(entry: os.DirEntry[str]) -> str | None:
    if not entry.is_file(follow_symlinks=False):
        return "a symbolic link" if entry.is_symlink() else "not a regular file"
    if entry.stat(follow_symlinks=False).st_size > MAX_ARTIFACT_BYTES:
        return f"larger than {MAX_ARTIFACT_BYTES // 2**20} MiB"
    return None if os.access(entry.path, os.R_OK) else "not readable"


def _priority(path: str, prompt: str) -> tuple[bool, bool, int, str]:
    return not _is_named(path, prompt), not _is_named(path.rpartition("/")[2], prompt), path.count("/"), path


def _is_named(name: str, prompt: str) -> bool:
    return name in prompt and re.search(rf"(?<![\w.-]){re.escape(name)}(?!\.?[\w-])", prompt) is not None
