"""How the start of a file is shown in place."""

import csv
import io
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath
from typing import Literal

MAX_BYTES = 2**18
MAX_ROWS = 500
MAX_COLUMNS = 60
# A browser runs no script of an SVG that it shows as an image.
IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
_STRUCTURE = re.compile(
    r"(poscar|contcar)(?!.*\.(py|sh|md|log|json|csv|tsv)$)|\.(m?cif|(ext)?xyz|vasp|xsf)$", re.IGNORECASE
)


@dataclass(frozen=True)
class Preview:
    kind: Literal["text", "table", "image", "structure", "binary"]
    text: str = ""
    rows: list[list[str]] = field(default_factory=list)
    cut: bool = False


def preview(path: str, start: bytes) -> Preview:
    """`start` is the file's first `MAX_BYTES` + 1 bytes."""
    name = PurePosixPath(path)
    suffix, cut = name.suffix.lower(), len(start) > MAX_BYTES
    if suffix in IMAGE_TYPES:
        return Preview("image")
    if b"\0" in start:
        return Preview("binary")
    text = start[:MAX_BYTES].decode("utf-8-sig", "replace")
    if _STRUCTURE.search(name.name):
        return Preview("structure", text, cut=cut)
    if suffix in {".csv", ".tsv"}:
        with suppress(csv.Error):
            return _table(text, cut)
    if suffix == ".json" and "\n" not in text.strip():
        with suppress(ValueError, RecursionError):
            text = json.dumps(json.loads(text), indent=2, ensure_ascii=False).encode(errors="replace").decode()
    return Preview("text", text, cut=cut)


def _table(text: str, cut: bool) -> Preview:
    lines = [line for line in text[:20_000].splitlines() if line.strip() and not line.startswith("#")]
    # With decimal commas, the other separator is the one that is on every line.
    separator = next((mark for mark in "\t;" if sum(mark in line for line in lines) > len(lines) / 2), ",")
    body = text
    if declared := re.match(r"sep=([^\w\s\"]|\t)\r?\n", text):
        separator, body = declared[1], text[declared.end() :]
    reader = csv.reader(io.StringIO(body, newline=""), delimiter=separator, skipinitialspace=True)
    rows = list(islice((row for row in reader if "".join(row).strip()), MAX_ROWS + 1))
    if cut:
        # The last row may end in the middle of a number.
        rows = rows[:-1]
    cut = cut or len(rows) > MAX_ROWS or any(len(row) > MAX_COLUMNS for row in rows)
    return Preview("table", text, [row[:MAX_COLUMNS] for row in rows[:MAX_ROWS]], cut)
