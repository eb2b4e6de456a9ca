"""A draft's files. Each is kept under its hash, so no name that a person or a model chose touches the disk."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from uuid import uuid4

from assay_core.errors import Conflict, TooLarge
from assay_core.paths import relative_path
from assay_core.submission import MAX_ARTIFACT_BYTES, MAX_ARTIFACTS
from control_plane.authoring.models import StoredFile

SOLUTION = "solution.py"
# A proof sends a draft's files and its source's in one form.
MAX_FILES = MAX_ARTIFACTS // 2
MAX_TOTAL_BYTES = 100 * 2**20
_MAX_PATH_BYTES = 240


def safe_path(name: str) -> str:
    try:
        path = relative_path(name)
    except ValueError as error:
        raise Conflict(f"The path {error}.") from None
    if not path.isprintable() or '"' in path or len(path.encode()) > _MAX_PATH_BYTES:
        raise Conflict(f"{name[:80]!r} cannot be a path: it is too long, or holds a quote or a control character.")
    if any(re.fullmatch(r"question\.y.*ml", part, re.IGNORECASE) for part in path.split("/")):
        raise Conflict(f"{path} cannot be a data file, since that name is the question's own.")
    return path


class DraftFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, present: Mapping[str, StoredFile], contents: Mapping[str, bytes]) -> dict[str, StoredFile]:
        """`present` with the new files, which replace those of their path."""
        new = {safe_path(name): content for name, content in contents.items()}
        files = dict(present)
        for path, content in new.items():
            if len(content) > MAX_ARTIFACT_BYTES:
                raise TooLarge(f"{path} is over {MAX_ARTIFACT_BYTES // 2**20} MiB.")
            files[path] = StoredFile(sha256=hashlib.sha256(content).hexdigest(), size=len(content))
        if len(files) > MAX_FILES or sum(file.size for file in files.values()) > MAX_TOTAL_BYTES:
            raise TooLarge(f"A draft holds at most {MAX_FILES} files, of {MAX_TOTAL_BYTES // 2**20} MiB in all.")
        if both := files.keys() & {str(folder) for path in files for folder in PurePosixPath(path).parents}:
            raise Conflict(f"{both.pop()} cannot be both a file and a folder.")
        for path, content in new.items():
            self.folder.mkdir(parents=True, exist_ok=True)
            (partial := self.folder / uuid4().hex).write_bytes(content)
            partial.replace(self.folder / files[path].sha256)
        return files

    def read(self, files: Mapping[str, StoredFile]) -> dict[str, bytes]:
        contents = {}
        for path, file in files.items():
            stored = self.folder / file.sha256
            contents[path] = stored.read_bytes() if stored.exists() else b""
            if hashlib.sha256(contents[path]).hexdigest() != file.sha256:
                raise Conflict(f"The stored copy of {path} is missing or damaged. Upload it again.")
        return contents

    def keep_only(self, *kept: Mapping[str, StoredFile]) -> None:
        wanted = {file.sha256 for files in kept for file in files.values()}
        for path in self.folder.glob("*"):
            if path.name not in wanted:
                path.unlink()
