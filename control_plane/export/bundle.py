"""Writes a bundle: a ZIP archive of a campaign's rows and files."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from zipfile import ZIP_DEFLATED

from sqlmodel import SQLModel
from zipstream import ZipStream

from assay_core.errors import NotFound
from control_plane.export.columns import dump_row
from control_plane.export.redaction import Redactor
from control_plane.records.files import WorkspaceFiles, chunks
from control_plane.store.tables import AttemptRow, CampaignRow

FORMAT, VERSION = "assay-bundle", 1
MANIFEST, CAMPAIGN, ATTEMPTS, FILES = "manifest.json", "campaign.json", "attempts.jsonl", "files/"
# An agent's private home and /tmp are no part of its record.
_SCRATCH = re.compile(r"\d+/(home|tmp)/")


def write_bundle(
    campaign: CampaignRow, attempts: Iterable[AttemptRow], folder: Path, keys: Redactor
) -> Iterator[bytes]:
    def line(row: SQLModel) -> bytes:
        values = dump_row(row)
        values.pop("key_fingerprint", None)
        return json.dumps(keys.value(values)).encode() + b"\n"

    archive, files = ZipStream(compress_type=ZIP_DEFLATED), WorkspaceFiles(folder)
    archive.add(json.dumps({"format": FORMAT, "version": VERSION, "assay": version("assay")}).encode(), MANIFEST)
    archive.add(line(campaign), CAMPAIGN)
    archive.add(map(line, attempts), ATTEMPTS)
    yield from archive.all_files()
    for entry in files.walk():
        if not _SCRATCH.match(entry.path):
            with suppress(NotFound), files.open(entry.path) as file:
                archive.add(keys.stream(chunks(file)), FILES + keys.text(entry.path))
                yield from archive.all_files()
    yield from archive.footer()
