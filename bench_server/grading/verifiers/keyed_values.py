"""Finds what a JSON, CSV or settings file gives for a key."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any, Literal

import regex

from assay_core.file_text import Unreadable, parse_json
from bench_server.grading.verifiers.json_values import at_path, under_key
from bench_server.grading.verifiers.numbers import lone_number, read_numbers
from bench_server.grading.verifiers.tables import HEADER_SEARCH_ROWS, read_rows, without_units_row

MAX_REPEATED_VALUES = 100_000
_NOT_FINITE = regex.compile(r"(?<!\w)(?:nan|inf|infinity)(?!\w)", regex.IGNORECASE)
# A spreadsheet may write -7.9 as (7.9) or 7.9-. Neither is read as 7.9.
_ACCOUNTING = regex.compile(r"\([0-9.]++\)|[0-9.]++-")
_REPEAT = regex.compile(r"(?<![^\s,\"])([0-9]{1,9})\*(?!10[\^*⁻])([-+.0-9][-+.0-9eEdD]{0,30}+)")
_SECOND_VALUE = regex.compile(
    r"(?i)[\s,(]*+(?:(?:or|and|maybe|possibly)\b|[/|?]\s*+\w)|\s*+,\s*+[^\s=]++(?:\s*+,[^=]*+)?\s*+$"
)

Layout = Literal["records", "settings"]


@dataclass(frozen=True)
class Entry:
    """One value of a key, as it was written."""

    text: str
    # In `KEY = 1 broad. in eV, -4-tet`, words begin a remark. In `pair_style lj/cut 2.5`, they do not.
    words_end_it: bool = True

    def without_remark(self) -> str:
        """The first word, which is all that `mat-bench` reads of `key value`. `KEY = fcc or bcc` has no remark."""
        word = regex.split(r"[\s,]", self.text)[0]
        return self.text if self.words_end_it and _SECOND_VALUE.match(self.text, len(word)) else word

    def numbers(self, *, thousands: bool) -> list[float]:
        if _NOT_FINITE.search(self.text) or _ACCOUNTING.fullmatch(self.text):
            return [math.nan]
        if sum(int(count) for count, _ in _REPEAT.findall(self.text)) > MAX_REPEATED_VALUES:
            raise Unreadable(f"a value repeats more than {MAX_REPEATED_VALUES} times")
        text = _REPEAT.sub(lambda repeat: f"{repeat[2]} " * int(repeat[1]), self.text)
        # In prose 3d5 is an orbital. As a value, it is Fortran's 3e5.
        numbers = read_numbers(regex.sub(r"(?<=\b[0-9]{1,9})[dD](?=[0-9]\b)", "e", text), thousands=thousands)
        if self.words_end_it:
            # So does a bracket after the value, as in `ENCUT = 650 (1.3 x 499)`, unless the value began with one.
            remark = r"[\p{L}±]" if numbers and "(" in numbers[0].before else r"[\p{L}±(]"
            numbers = list(takewhile(lambda number: not regex.search(remark, number.before), numbers))
        return [number.value for number in numbers]


def find_entries(name: str, text: str, key: str) -> tuple[Layout, list[Entry]]:
    suffix = PurePosixPath(name).suffix.lower()
    if suffix == ".json" or regex.match(r'\s*+(?:\[\s*+)?\{\s*+"', text):
        lines = [line for line in text.split("\n") if line.strip()]
        is_lines = suffix in (".jsonl", ".ndjson")
        return "records", _json_entries([parse_json(line) for line in lines] if is_lines else parse_json(text), key)
    if suffix in (".csv", ".tsv"):
        return "records", _table_entries(text, key)
    if entries := list(_settings_entries(text, key)):
        return "settings", entries
    return "records", _table_entries(text, key) if regex.search(r"\A.*,|(?m:^\|)", text) else []


def _json_entries(document: Any, key: str) -> list[Entry]:
    direct = at_path(document, key)
    values = under_key(document, key) if direct is None else [direct]
    try:
        return [Entry(_json_text(value)) for value in values]
    except RecursionError:
        raise Unreadable(f"the value of {key} is nested too deeply") from None


def _json_text(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("value", list(value.values()))
    if isinstance(value, list):
        # A word or a gap in a list is a bad component, and must not end the list as a remark would.
        parts = [Entry(_json_text(part)).numbers(thousands=True) or [math.nan] for part in value]
        return " ".join(str(number) for part in parts for number in part)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _settings_entries(text: str, key: str) -> Iterator[Entry]:
    name = regex.escape(key)
    assignment = regex.compile(
        rf"""(?<![\w.-]){name}\s*+=(?P<value>.*) | ^[\s>*`"-]*+{name}[*`"]*+\s*+:(?P<value>.*)
           | ^\s*+{name}\s++(?P<words>[^=:].*)""",
        regex.IGNORECASE | regex.VERBOSE,
    )
    for line in text.replace("\\\n", " ").split("\n"):
        for statement in regex.split(r"[#!]", line, maxsplit=1)[0].split(";"):
            # An INCAR's title may say anything, such as "ENCUT=400 test".
            is_title = regex.match(r"\s*+SYSTEM\s*+=", statement, regex.IGNORECASE) and key.upper() != "SYSTEM"
            if not is_title and (match := assignment.search(statement)):
                yield Entry((match["words"] or match["value"]).strip(), words_end_it=match["words"] is None)


def _table_entries(text: str, key: str) -> list[Entry]:
    rows = read_rows(text)
    cells = _labelled_cells(rows, key) or _column(rows, key)
    return [Entry(cell) for cell in cells]


def _labelled_cells(rows: list[list[str]], key: str) -> list[str]:
    """The values of rows such as `band_gap,1.12` or `1.12,band_gap`. A first row of words is a header."""
    labelled = [row for row in rows if len(row) > 1 and row[0].casefold() == key.casefold()]
    if labelled and not read_numbers(labelled[0][1]) and labelled[0] is max(rows, key=len):
        return []
    value_first = [row[0] for row in rows[1:] if len(row) == 2 and row[1].casefold() == key.casefold()]
    return [row[1] for row in labelled if row[1]] or [cell for cell in value_first if lone_number(cell) is not None]


def _column(rows: list[list[str]], key: str) -> list[str]:
    """The column named `key`, else the only one with `key` among its words, as in `predicted_hardness_HV`."""
    wanted = _words(key)
    head = takewhile(lambda row: all(lone_number(cell) is None for cell in row), rows[:HEADER_SEARCH_ROWS])
    naming = [index for index, row in enumerate(head) if any(wanted in _words(cell) for cell in row)]
    if not naming:
        return []
    # A title may name the key too, but it is narrower than the header, and above it.
    start = max(reversed(naming), key=lambda index: sum(map(bool, rows[index])))
    header = [_words(cell) for cell in rows[start]]
    columns = [index for index, words in enumerate(header) if words == wanted]
    columns = columns or [index for index, words in enumerate(header) if wanted in words]
    if len(columns) > 1:
        raise Unreadable(f"{len(columns)} columns could be {key}")
    body = without_units_row([row for row in rows[start + 1 :] if row != rows[start]])
    return [row[column] if column < len(row) else "" for column in columns for row in body]


def _words(label: str) -> str:
    return " " + " ".join(regex.findall(r"[^\W_]+", label.casefold())) + " "
