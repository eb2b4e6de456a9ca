"""Splits delimited text into rows of cells."""

import csv
import io

import regex

from bench_server.grading.verifiers.base import Unreadable

HEADER_SEARCH_ROWS = 20


def read_rows(text: str) -> list[list[str]]:
    """Trimmed cells, without blank rows and comments."""
    head = text.split("\n", HEADER_SEARCH_ROWS)[:HEADER_SEARCH_ROWS]
    # Decimal commas may outnumber the separator, but they are not on every line as it is.
    delimiter = max("\t;,|", key=lambda candidate: sum(candidate in line for line in head))
    try:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [[cell.strip() for cell in row] for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise Unreadable(f"it is not a valid table ({error})") from None
    return [row for row in rows if not row[0].startswith("#") or row is rows[0]]


def with_decimal_point(cell: str) -> str:
    """A comma that cannot be a thousands separator is a decimal one."""
    return regex.sub(r"^(-?[0-9]+),([0-9]{1,2}|[0-9]{4,}|(?<=\b0,)[0-9]{3})\b", r"\1.\2", cell)
