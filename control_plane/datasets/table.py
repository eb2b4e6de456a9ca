"""What every reader returns, and the limits that each keeps to."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import NamedTuple

from assay_core.errors import InvalidInput

MAX_FILE_BYTES = 25 * 2**20
MAX_UNPACKED_BYTES = 50 * 2**20
MAX_ROWS = 50_000
MAX_COLUMNS = 200
MAX_CELLS = 2_000_000
MAX_CELL_LENGTH = 100_000

COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")

# Only JSON has lists.
Cell = str | list[str]


class Row(NamedTuple):
    # Where a person finds it, such as "row 7".
    place: str
    cells: dict[str, Cell]

    def text(self, column: str | None, between: str = "\n\n") -> str:
        cell = self.cells.get(column, "") if column else ""
        return cell if isinstance(cell, str) else between.join(cell)


@dataclass
class Table:
    columns: list[str]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    # Semicolons and tabs are what spreadsheets write where the comma is the decimal mark.
    may_have_decimal_commas: bool = False


def clean(text: str, place: str) -> str:
    if len(text) > MAX_CELL_LENGTH:
        raise InvalidInput(f"A cell in {place} is over the limit of {MAX_CELL_LENGTH:,} characters.")
    if _NOT_TEXT.search(text):
        raise InvalidInput(f"There are characters in {place} that are not text. Save the file as UTF-8.")
    text = COLOUR_CODE.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b")


def require_within(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InvalidInput(f"The file is over the limit of {limit:,} {what}. Split it, or remove what is not needed.")
