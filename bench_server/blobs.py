"""Files kept by the hash of their content: questions' data and submitted artifacts."""

import hashlib
import shutil
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

EMPTY = hashlib.sha256().hexdigest()


class Blobs:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._incoming = root / "incoming"
        # Whatever is there was being copied when a server died.
        shutil.rmtree(self._incoming, ignore_errors=True)
        self._incoming.mkdir(parents=True)

    def path(self, digest: str) -> Path:
        return self._root / digest[:2] / digest

    def add(self, source: BinaryIO) -> str:
        """Hashes what it copies, so a file that changes meanwhile is still stored under its true hash."""
        hasher = hashlib.sha256()
        copy = self._incoming / uuid4().hex
        try:
            with copy.open("wb") as writer:
                while chunk := source.read(2**20):
                    hasher.update(chunk)
                    writer.write(chunk)
            target = self.path(hasher.hexdigest())
            if not target.exists():
                target.parent.mkdir(exist_ok=True)
                copy.replace(target)
        finally:
            copy.unlink(missing_ok=True)
        return target.name
