"""Splits delimited text into rows of cells."""

import csv
import io

import regex

from assay_core.file_text import Unreadable

HEADER_SEARCH_ROWS = 20

_DECIMAL_COMMA = regex.compile(
    r"(?P<whole>[-−+]?(?:[0-9]{1,3}(?:[. \xa0\u202f][0-9]{3})+|[0-9]+)),(?P<part>[0-9]++)(?=$|[eE][-+]?[0-9]|[ %])"
)
_RULE_OR_FENCE = regex.compile(r"[-:=]{3,}|```\w*")


def read_rows(text: str) -> list[list[str]]:
    """Trimmed cells with decimal points, without blank rows, comments and Markdown's rules and fences."""
    head = text.split("\n", HEADER_SEARCH_ROWS)[:HEADER_SEARCH_ROWS]
    # Decimal commas may outnumber the separator, but they are not on every line as it is.
    delimiter = max("\t;,|", key=lambda candidate: sum(candidate in line for line in head))
    if delimiter == "|":
        text = regex.sub(r"(?m)^ *+\||\| *+$", "", text)
    try:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [[cell.strip() for cell in row] for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise Unreadable(f"it is not a valid table ({error})") from None
    rows = [row for row in rows if not _RULE_OR_FENCE.fullmatch("".join(row))]
    # A header may begin with #, and so may data: "#12,0.5".
    rows = [row for row in rows if row is rows[0] or not regex.match("#[# ]" if any(row[1:]) else "#", row[0])]
    # 1,234 can be read either way, so the rest of the table decides.
    commas_are_decimal = not regex.search(r"[0-9]\.(?![0-9]{3}[.,])[0-9]", text) and (
        (delimiter == ";" and ";" in text) or any(_is_surely_decimal(cell) for row in rows for cell in row)
    )
    return [[_plain_number(cell, commas_are_decimal) for cell in row] for row in rows]


def without_units_row(body: list[list[str]]) -> list[list[str]]:
    """The rows under a header, less a first one such as `-, [eV], (g/cm3)`."""
    if len(body) > 1 and all(regex.fullmatch(r"[-–—]?|[(\[][^0-9(\[][^)\]]*[)\]]", cell) for cell in body[0]):
        return body[1:]
    return body


def _is_surely_decimal(cell: str) -> bool:
    number = _DECIMAL_COMMA.match(cell) if "," in cell else None
    return bool(number and (len(number["part"]) != 3 or not regex.fullmatch(r"\D?[1-9][0-9]{0,2}", number["whole"])))


def _plain_number(cell: str, commas_are_decimal: bool) -> str:
    if "," in cell and (number := _DECIMAL_COMMA.match(cell)) and (commas_are_decimal or _is_surely_decimal(cell)):
        return regex.sub(r"[.\s]", "", number["whole"]) + f".{number['part']}{cell[number.end() :]}"
    return cell
