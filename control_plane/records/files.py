"""The files of a workspace. Its agent may be at work in it, so no link is ever followed, at any step of a path."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from pydantic import BaseModel
from zipstream import ZipStream

from assay_core.errors import BadRequest, NotFound
from assay_core.paths import relative_path

MAX_LISTED = 5000
_HIDDEN = {"__pycache__", ".cache", ".git"}
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class FileEntry(BaseModel):
    path: str
    size: int


class FileListing(BaseModel):
    files: list[FileEntry]
    # Whether there are more than are listed. The archive holds them all.
    cut: bool


class WorkspaceFiles:
    def __init__(self, root: Path) -> None:
        self._root = root

    def listing(self) -> FileListing:
        files = list(islice(self.walk(), MAX_LISTED + 1))
        return FileListing(files=files[:MAX_LISTED], cut=len(files) > MAX_LISTED)

    def open(self, path: str) -> BinaryIO:
        try:
            with self._parent_of(path) as (folder, name):
                # Without O_NONBLOCK, opening a FIFO would wait for ever.
                descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        except (OSError, ValueError):
            raise NotFound(f"There is no file {path!r}.") from None
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise NotFound(f"{path!r} is not a regular file.")
        return os.fdopen(descriptor, "rb")

    def add(self, path: str, content: BinaryIO) -> None:
        """Replaces a file of that name, once the new one is whole."""
        draft = f".upload-{uuid4().hex}"
        try:
            with self._parent_of(path, create=True) as (folder, name):
                try:
                    with os.fdopen(
                        os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder), "wb"
                    ) as file:
                        shutil.copyfileobj(content, file)
                    os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
                finally:
                    with suppress(FileNotFoundError):
                        os.unlink(draft, dir_fd=folder)
        except (OSError, ValueError) as error:
            raise BadRequest(f"{path!r} cannot be stored: {getattr(error, 'strerror', error)}.") from None

    def archive(self) -> Iterator[bytes]:
        stream = ZipStream()
        for entry in self.walk():
            with suppress(NotFound), self.open(entry.path) as file:
                stream.add(chunks(file), entry.path, size=entry.size)
                yield from stream.all_files()
        yield from stream.footer()

    @contextmanager
    def _parent_of(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        *folders, name = relative_path(path).split("/")
        with ExitStack() as opened:
            opened.callback(os.close, folder := os.open(self._root, _FOLDER))
            for step in folders:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(step, dir_fd=folder)
                opened.callback(os.close, folder := os.open(step, _FOLDER, dir_fd=folder))
            yield folder, name

    def walk(self) -> Iterator[FileEntry]:
        with suppress(FileNotFoundError, RecursionError):
            for top, folders, names, descriptor in os.fwalk(self._root):
                folders[:] = sorted(set(folders) - _HIDDEN)
                prefix = Path(top).relative_to(self._root)
                for name in sorted(names):
                    # ValueError: a name that is not UTF-8, or that no URL could ask for.
                    with suppress(OSError, ValueError):
                        status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                        if stat.S_ISREG(status.st_mode):
                            path = relative_path(str(prefix / name)).encode().decode()
                            yield FileEntry(path=path, size=status.st_size)


def chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(2**18):
            yield chunk
