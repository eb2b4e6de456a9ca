"""Reads JSON and JSON Lines. Either may have the other's extension."""

import json
import re
from collections.abc import Iterator
from typing import Any

from assay_core.errors import InvalidInput
from assay_core.validation import some_of
from control_plane.datasets.table import MAX_COLUMNS, MAX_ROWS, Cell, Row, Table, clean, require_within

_VALUE_START = re.compile(r"[^\s\ufeff]")


def read_json(text: str) -> Table:
    table = Table([], [])
    try:
        records = list(_values(text))
        if len(records) == 1 and (items := _list_in(records[0][1])) is not None:
            require_within(len(items), MAX_ROWS, "rows")
            records = [(f"item {number}", item) for number, item in enumerate(items, 1)]
        columns: dict[str, Cell] = {}
        for place, record in records:
            if not isinstance(record, dict):
                raise InvalidInput(f'Each record must be an object such as {{"question": …}}, and {place} is not.')
            table.rows.append(Row(place, dict(_cells(record, "", place))))
            columns |= table.rows[-1].cells
            require_within(len(columns), MAX_COLUMNS, "columns")
    except RecursionError:
        raise InvalidInput("The JSON is nested too deeply.") from None
    table.columns = list(columns)
    return table


def _values(text: str) -> Iterator[tuple[str, Any]]:
    # Numbers stay as they are written: 2.70 says more than 2.7.
    decoder = json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=lambda _: None, object_pairs_hook=_without_repeats
    )
    previous, end, line, count = 0, 0, 1, 0
    while start := _VALUE_START.search(text, end):
        line += text.count("\n", previous, start.start())
        previous, count = start.start(), count + 1
        require_within(count, MAX_ROWS, "rows")
        try:
            value, end = decoder.raw_decode(text, previous)
        except json.JSONDecodeError as error:
            raise InvalidInput(f"Line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}.") from None
        yield f"line {line}", value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if record.setdefault(key, value) != value:
            raise InvalidInput(f"An object has the key {key[:80]!r} twice, with different values. Keep one.")
    return record


def _list_in(document: Any) -> list[Any] | None:
    """The document's records: itself, or the one list that it wraps. None if it is a single record."""
    if isinstance(document, list):
        return document
    fields = document.items() if isinstance(document, dict) else []
    lists = [key for key, value in fields if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) > 1:
        raise InvalidInput(f"The file has several lists of records: {some_of(lists)}. Save each as its own file.")
    return document[lists[0]] if lists else None


def _cells(record: dict[str, Any], prefix: str, place: str) -> Iterator[tuple[str, Cell]]:
    for key, value in record.items():
        name = prefix + clean(key, place)
        if isinstance(value, dict):
            yield from _cells(value, f"{name}.", place)
        elif isinstance(value, list):
            items = [_text(item, place) for item in value]
            clean("".join(items), place)
            yield name, items
        else:
            yield name, _text(value, place)


def _text(value: Any, place: str) -> str:
    if value is None:
        return ""
    return clean(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), place)
