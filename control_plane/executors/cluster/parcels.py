"""Folders as batches of pieces, to travel between machines. Links travel as links, and are never followed."""

import os
import stat
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

BATCH_BYTES = 4 * 2**20
# What an entry counts for besides its content, so that a limit on bytes also bounds the number of files.
ENTRY_BYTES = 4096


class Piece(NamedTuple):
    path: str
    # `more` continues the file before it.
    kind: Literal["folder", "file", "more", "link"]
    data: bytes = b""
    mode: int = 0o755
    mtime_ns: int = 0


class Batch(NamedTuple):
    pieces: list[Piece]
    last: bool
    # Of the last batch: nothing had to be left out.
    whole: bool


def walk(root: Path, tops: Collection[str]) -> Iterator[tuple[str, os.stat_result | None]]:
    """Each entry, a folder before its content. None stands for what cannot be read."""
    paths = [top for top in tops if os.path.lexists(root / top)]
    while paths:
        path = paths.pop()
        try:
            status = (root / path).lstat()
            yield path, status
            if stat.S_ISDIR(status.st_mode):
                paths += sorted(f"{path}/{entry.name}" for entry in (root / path).iterdir())
        except OSError:
            yield path, None


def stamps(root: Path, tops: Collection[str]) -> dict[str, tuple[int, int, int]]:
    """What changes when an entry does."""
    return {path: (status.st_mode, status.st_size, status.st_mtime_ns) for path, status in walk(root, tops) if status}


def pack(root: Path, tops: Collection[str], first: Sequence[str] = (), limit: float = float("inf")) -> Iterator[Batch]:
    """The regular files in `first` go whatever their size. Of the rest, what does not fit in `limit` is left out."""
    pieces, size, whole = [], 0, True
    for piece in _pieces(root, tops, first, limit):
        if piece is None:
            whole = False
            continue
        pieces.append(piece)
        if (size := size + len(piece.data) + ENTRY_BYTES) >= BATCH_BYTES:
            yield Batch(pieces, last=False, whole=False)
            pieces, size = [], 0
    yield Batch(pieces, last=True, whole=whole)


def _pieces(root: Path, tops: Collection[str], first: Sequence[str], limit: float) -> Iterator[Piece | None]:
    for path in first:
        yield from _file(root, path)
    sent = set(first)
    for path, status in walk(root, tops):
        if path in sent:
            continue
        cost = ENTRY_BYTES + (status.st_size if status and stat.S_ISREG(status.st_mode) else 0)
        if status is None or cost > limit:
            yield None
            continue
        limit -= cost
        if stat.S_ISDIR(status.st_mode):
            yield Piece(path, "folder", mode=status.st_mode)
        elif stat.S_ISLNK(status.st_mode):
            yield Piece(path, "link", os.readlink(os.fsencode(root / path)))  # noqa: PTH115 - a Path would tidy it
        elif stat.S_ISREG(status.st_mode) and os.access(root / path, os.R_OK):
            yield from _file(root, path)
        elif stat.S_ISREG(status.st_mode):
            # FIFOs and sockets hold nothing, so only an unreadable file counts as left out.
            yield None


def _file(root: Path, path: str) -> Iterator[Piece]:
    with os.fdopen(os.open(root / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        yield Piece(path, "file", file.read(BATCH_BYTES), status.st_mode, status.st_mtime_ns)
        while data := file.read(BATCH_BYTES):
            yield Piece(path, "more", data, status.st_mode, status.st_mtime_ns)


class Unpacker:
    """Fills an empty folder. It writes only into folders and files that it made itself, so no link can lead it out."""

    def __init__(self, root: Path, tops: Collection[str]) -> None:
        root.mkdir(parents=True)
        self.files: set[str] = set()
        self._root = root
        self._tops = tops
        self._folders = {""}
        for top in tops:
            self._make_folder(top)

    def add(self, pieces: Sequence[Piece]) -> None:
        """Raises ValueError for a path that is not allowed, and OSError for one that is taken."""
        for piece in pieces:
            target = self._place(piece.path)
            if piece.kind == "folder":
                self._make_folder(piece.path)
                target.chmod(piece.mode & 0o777 | 0o700)
            elif piece.kind == "link":
                target.symlink_to(os.fsdecode(piece.data))
            elif piece.kind == "more" and piece.path not in self.files:
                raise ValueError(f"{piece.path!r} continues no file")
            else:
                with target.open("ab" if piece.kind == "more" else "xb") as file:
                    file.write(piece.data)
                self.files.add(piece.path)
                target.chmod(piece.mode & 0o777 | 0o600)
                os.utime(target, ns=(piece.mtime_ns, piece.mtime_ns))

    def adopt(self, source: Path, path: str) -> None:
        """Moves in a file of this machine, in place of any that came."""
        source.replace(self._place(path))

    def _place(self, path: str) -> Path:
        parts = path.split("/")
        if parts[0] not in self._tops or {"", ".", ".."} & set(parts):
            raise ValueError(f"{path!r} lies outside {', '.join(self._tops)}")
        if path.rpartition("/")[0] not in self._folders:
            for depth in range(1, len(parts)):
                self._make_folder("/".join(parts[:depth]))
        return self._root / path

    def _make_folder(self, path: str) -> None:
        if path not in self._folders:
            (self._root / path).mkdir()
            self._folders.add(path)
