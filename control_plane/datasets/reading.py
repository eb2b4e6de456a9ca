"""Gives a file to the reader of its format."""

import io
from pathlib import PurePath
from typing import IO
from zipfile import BadZipFile, ZipFile

from assay_core.errors import InvalidInput
from assay_core.file_text import Unreadable, decode
from control_plane.datasets.delimited import read_delimited
from control_plane.datasets.json_records import read_json
from control_plane.datasets.options import ImportOptions
from control_plane.datasets.table import MAX_FILE_BYTES, MAX_ROWS, MAX_UNPACKED_BYTES, Table, require_within
from control_plane.datasets.workbook import read_workbook

_JSON, _DELIMITED = {".json", ".jsonl", ".ndjson"}, {".csv", ".tsv", ".tab", ".txt", ""}
_FORMATS = "Save it as CSV, TSV, XLSX, JSON or JSONL."
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_BUNDLE = {"manifest.json", "campaign.json"}


def read_table(file: IO[bytes], file_name: str, options: ImportOptions) -> Table:
    content, suffix = file.read(MAX_FILE_BYTES + 1), PurePath(file_name).suffix.lower()
    if len(content) > MAX_FILE_BYTES:
        hint = " If it is a campaign's bundle, use `assay bundle import FILE`." if suffix == ".zip" else ""
        raise InvalidInput(f"The file is over the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it.{hint}")
    if not content:
        raise InvalidInput("The file is empty.")
    if content.startswith(b"PK\x03\x04"):
        _require_workbook(content)
        table = read_workbook(content, options)
    elif content.startswith(_OLD_EXCEL):
        raise InvalidInput(f"The file is an old Excel workbook, or has a password. {_FORMATS}")
    elif suffix in _JSON:
        table = read_json(_text(content))
    elif suffix in _DELIMITED:
        table = read_delimited(_text(content), options)
    else:
        raise InvalidInput(f"This {suffix} file cannot be read. {_FORMATS}")
    require_within(len(table.rows), MAX_ROWS, "rows")
    return table


def _text(content: bytes) -> str:
    try:
        return decode(content)
    except Unreadable as cause:
        raise InvalidInput(f'The file cannot be read: {cause}. In Excel, save it as "CSV UTF-8" or XLSX.') from None


def _require_workbook(content: bytes) -> None:
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            # zipfile stops at the size that an entry states, so a false one gains nothing.
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    except (BadZipFile, ValueError, NotImplementedError):
        raise InvalidInput("The file is damaged or cut short. Save it again.") from None
    if sizes.keys() >= _BUNDLE:
        raise InvalidInput("This is a campaign's bundle, not a data set. Use `assay bundle import FILE`.")
    if "xl/workbook.xml" not in sizes:
        raise InvalidInput(f"The file is a ZIP archive, but not an XLSX workbook. {_FORMATS}")
    if sum(sizes.values()) > MAX_UNPACKED_BYTES:
        raise InvalidInput(f"Unpacked, the workbook is over the limit of {MAX_UNPACKED_BYTES // 2**20} MiB. Split it.")
