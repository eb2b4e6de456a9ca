"""Reads one sheet of an XLSX workbook."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from typing import Any

from assay_core.errors import InvalidInput
from assay_core.validation import some_of
from control_plane.datasets.columns import known_names
from control_plane.datasets.grid import HEADER_WITHIN, header_likeness, table_of
from control_plane.datasets.options import ImportOptions
from control_plane.datasets.table import MAX_COLUMNS, MAX_UNPACKED_BYTES, Table, require_within

_SHEETS_TRIED = 20
_DIGITS_FORMAT = re.compile(r"(0+)(?:\.(0+))?")
_LITERAL = re.compile(r'"[^"]*"|\\.')


def read_workbook(content: bytes, options: ImportOptions) -> Table:
    import openpyxl

    # It warns of every feature that it would lose in saving.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        with closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
            sheets = {sheet.title: sheet for sheet in book.worksheets if sheet.sheet_state == "visible"}
            if options.sheet and options.sheet not in sheets:
                raise InvalidInput(f"There is no sheet {options.sheet!r}. The sheets are {some_of(list(sheets), 20)}.")
            known = known_names(options.columns)
            title = options.sheet or max(list(sheets)[:_SHEETS_TRIED], key=lambda one: _fit(sheets[one], known))
            table = table_of(_lines(sheets[title]), options)
    except InvalidInput:
        raise
    except Exception as error:  # noqa: BLE001 (openpyxl passes on whatever its ZIP and XML layers raise)
        raise InvalidInput(f"The workbook is damaged ({type(error).__name__}). Save it again as XLSX.") from None
    table.sheets = list(sheets)
    if others := [other for other in sheets if other != title]:
        table.notes.append(f"Only the sheet {title} is read (--sheet), not {some_of(others)}.")
    return table


def _fit(sheet: Any, known: set[str]) -> tuple[int, int]:
    """Whether the sheet has a header, then whether it has more than a cover's one column."""
    top = sheet.iter_rows(max_row=HEADER_WITHIN, max_col=MAX_COLUMNS, values_only=True)
    rows = [[str(value) for value in row if value is not None] for row in top]
    return max(((header_likeness(row, known), min(2, len(row))) for row in rows), default=(0, 0))


def _lines(sheet: Any) -> Iterator[list[str]]:
    # Some programs state too small a size, and the rows outside it would be lost.
    sheet.reset_dimensions()
    length = 0
    for row in sheet.iter_rows():
        cells = ["" if cell.value is None else _shown(cell) for cell in row]
        # A workbook stores a repeated text once, so its size does not bound this.
        length += sum(map(len, cells))
        require_within(length, MAX_UNPACKED_BYTES, "characters")
        yield cells


def _shown(cell: Any) -> str:
    """With the zeros and the percent sign that the cell's format adds, and never rounded by it."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if not isinstance(value, int | float):
        return str(value)
    if "%" in _LITERAL.sub("", cell.number_format):
        return f"{value * 100:.15g}%"
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    if "e" in text or not (digits := _DIGITS_FORMAT.fullmatch(cell.number_format)):
        return text
    whole, _, fraction = text.partition(".")
    return f"{whole.zfill(len(digits[1]))}.{fraction.ljust(len(digits[2] or ''), '0')}".rstrip(".")
