"""Reads CSV and TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from assay_core.errors import InvalidInput
from control_plane.datasets.columns import known_names
from control_plane.datasets.grid import HEADER_WITHIN, header_likeness, table_of
from control_plane.datasets.options import ImportOptions
from control_plane.datasets.table import MAX_FILE_BYTES, Table

_SEPARATORS = "\t;,|"
_EXCELS_HINT = re.compile(r'"?sep=([\t;,|])"?\n', re.IGNORECASE)
_SAMPLE_LENGTH = 2**19


def read_delimited(text: str, options: ImportOptions) -> Table:
    # The module's own limit would refuse a long cell without naming ours.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    if hint := _EXCELS_HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    else:
        known = known_names(options.columns)
        separator = max(_SEPARATORS, key=lambda one: _fit(text[:_SAMPLE_LENGTH], one, known))
    table = table_of(_records(text, separator), options)
    table.may_have_decimal_commas = separator != ","
    return table


def _records(text: str, separator: str) -> Iterator[list[str]]:
    # Strict, or a quote that is never closed would swallow the rows after it.
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for record in reader:
            yield record
            line = reader.line_num + 1
    except csv.Error:
        raise InvalidInput(
            f"A quoted cell in the row that begins on line {line} is not closed where the cell ends. "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from None


def _fit(sample: str, separator: str, known: set[str]) -> tuple[int, int]:
    """Whether the separator uncovers a header, then how many rows it gives one width."""
    records: list[list[str]] = []
    with suppress(InvalidInput):
        records.extend(islice(filter(any, _records(sample, separator)), HEADER_WITHIN))
    widths = Counter(len(record) for record in records if len(record) > 1)
    return max((header_likeness(record, known) for record in records), default=0), max(widths.values(), default=0)
