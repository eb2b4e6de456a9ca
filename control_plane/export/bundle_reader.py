"""Reads a bundle, which may come from anyone."""

import io
import re
import shutil
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from uuid import uuid4
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic import ValidationError
from pydantic_core import from_json

from assay_core.errors import InvalidInput, TooLarge
from assay_core.paths import relative_path
from assay_core.validation import describe_errors
from control_plane.attempt.spec import Event
from control_plane.campaigns.models import MAX_ATTEMPTS, Origin
from control_plane.campaigns.states import LIVE_CAMPAIGNS
from control_plane.campaigns.views import AttemptView, CampaignView
from control_plane.export.bundle import ATTEMPTS, CAMPAIGN, FILES, FORMAT, MANIFEST, VERSION
from control_plane.export.columns import load_row
from control_plane.store.tables import AttemptRow, CampaignRow

MAX_BUNDLE_BYTES = 2 * 2**30
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_FILES = 500_000
_MAX_PIECE_BYTES = 64 * 2**20
_MAX_DEPTH = 100
_TRANSCRIPT = re.compile(rf"{FILES}\d+/events\.jsonl")


@contextmanager
def _as_bad_input() -> Iterator[None]:
    try:
        yield
    except ValidationError as invalid:
        raise InvalidInput(f"The bundle cannot be imported: {describe_errors(invalid.errors())}.") from None
    except (ValueError, BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InvalidInput(f"The bundle cannot be imported: {error}.") from None


class _SmallReads(io.BufferedReader):
    """`ZipFile` reads an archive's whole directory at once, however large the archive says that it is."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > _MAX_PIECE_BYTES:
            raise TooLarge("The bundle lists too many files.")
        return super().read(size)


class BundleReader:
    def __init__(self, file: Any, owner_id: str) -> None:
        """Checks the archive's directory, the manifest and the campaign. Nothing is written yet."""
        with _as_bad_input():
            self._archive = ZipFile(_SmallReads(file))
            self._check_entries()
            self._check_manifest()
            self.campaign = _adopted(load_row(CampaignRow, self._document(CAMPAIGN)), owner_id)

    def _check_entries(self) -> None:
        entries = self._archive.infolist()
        self._size = sum(entry.file_size for entry in entries)
        if len(entries) > MAX_FILES or self._size > MAX_UNPACKED_BYTES:
            raise TooLarge(f"A bundle unpacks to at most {MAX_FILES:,} files and {MAX_UNPACKED_BYTES >> 30} GiB.")
        for entry in entries:
            name = entry.filename
            known = name in {MANIFEST, CAMPAIGN, ATTEMPTS} or name.startswith(FILES)
            if relative_path(name) != name or not known or name.count("/") > _MAX_DEPTH:
                raise ValueError(f"{name!r} has no place in a bundle")
            if stat.S_IFMT(entry.external_attr >> 16) not in {0, stat.S_IFREG}:
                raise ValueError(f"{name!r} is a link or another special file")
            # Other methods unpack without bound before the declared size is checked.
            if entry.compress_type not in {ZIP_STORED, ZIP_DEFLATED}:
                raise ValueError(f"{name!r} is compressed in a way that bundles are not")

    def _check_manifest(self) -> None:
        manifest = self._document(MANIFEST)
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise ValueError("it was not written by `assay export`")
        if manifest.get("version") != VERSION:
            raise ValueError(f"its format version is {manifest.get('version')!r}, and this Assay reads {VERSION}")

    def _open(self, name: str) -> IO[bytes]:
        try:
            return self._archive.open(name)
        except KeyError:
            raise ValueError(f"it has no {name}") from None

    def _document(self, name: str) -> object:
        return from_json(next(self._lines(name), b""))

    def _lines(self, name: str) -> Iterator[bytes]:
        with self._open(name) as file:
            while line := file.readline(_MAX_PIECE_BYTES):
                if len(line) == _MAX_PIECE_BYTES:
                    raise TooLarge(f"A line of the bundle's {name} is over {_MAX_PIECE_BYTES >> 20} MiB.")
                yield line

    def attempts(self) -> Iterator[AttemptRow]:
        with _as_bad_input():
            for position, values in enumerate(map(from_json, self._lines(ATTEMPTS))):
                row = load_row(AttemptRow, values)
                if row.position != position or position >= MAX_ATTEMPTS:
                    raise ValueError(f"attempt {position + 1} is out of order, or one too many")
                row.attempt_id, row.campaign_id = uuid4().hex, self.campaign.campaign_id
                # What cannot be shown is not stored. The database computes the real verdict.
                row.verdict = "queued"
                AttemptView.of(row)
                yield row

    def unpack_files(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True)
        if self._size > shutil.disk_usage(folder).free / 2:
            raise TooLarge(f"The bundle unpacks to {self._size >> 20:,} MiB, over half of the free disk space.")
        with _as_bad_input():
            for name in self._archive.namelist():
                if name.startswith(FILES):
                    path = folder / name.removeprefix(FILES)
                    try:
                        path.parent.mkdir(parents=True, exist_ok=True)
                        with self._open(name) as source, path.open("xb") as target:
                            shutil.copyfileobj(source, target)
                    except OSError as error:
                        raise ValueError(f"{name!r} cannot be stored: {error.strerror}") from None
                    if _TRANSCRIPT.fullmatch(name):
                        for line in self._lines(name):
                            # A crash may have torn the last line, which is never read.
                            if line.endswith(b"\n"):
                                Event.model_validate_json(line)


def _adopted(row: CampaignRow, owner_id: str) -> CampaignRow:
    """Private to whoever imports it, and with no live reference to a key, a benchmark server or a run."""
    if row.status in LIVE_CAMPAIGNS:
        raise ValueError(f"its campaign is {row.status}, and a bundle holds one that has stopped")
    origin = row.origin or Origin.model_validate(row, from_attributes=True)
    row.origin = origin.model_copy(update={"imported_at": time.time()})
    row.campaign_id, row.owner_id, row.shared = uuid4().hex, owner_id, False
    row.interrupted, row.key_fingerprint = False, None
    row.benchmark_url, row.benchmark_session_id, row.benchmark_run_ids = None, None, []
    CampaignView.of(row, row.summary)
    return row
