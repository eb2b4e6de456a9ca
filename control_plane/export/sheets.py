"""One line an attempt: CSV for spreadsheets, JSON Lines for programs."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from pydantic_core import to_json

from assay_core.submission import Usage

Json = dict[str, Any]

_OF_CAMPAIGN = ("campaign_id", "label", "model_name")
_OF_QUESTION = ("version", "domain", "capability", "difficulty")
_RESULT = ("question_id", "repeat", "status", "verdict", "score", "passed", "cause", "truncated", "overridden")
_SPEND = (*Usage.model_fields, "cost_usd", "judge_tokens", "judge_cost_usd", "active_ms")
COLUMNS = (*_OF_CAMPAIGN, "attempt_id", *_RESULT, *_OF_QUESTION, *_SPEND, "failed_criteria", "answer", "error")
# Excel holds 32,767 UTF-16 units in a cell, and spills a longer one into new rows.
_CELL_LENGTH = 16_000
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def cell(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    if isinstance(value, list):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    text = value.replace("\0", "\ufffd")
    if len(text) > _CELL_LENGTH:
        text = f"{text[:_CELL_LENGTH]} [cut: the JSONL export has all of it]"
    return f"'{text}" if text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_STARTS) else text


def failed_criteria(attempt: Json) -> list[str]:
    results = (attempt["result"] or {}).get("criteria_results", {})
    return [name for name, result in results.items() if result["passed"] is False]


def csv_lines(campaign: Json, attempts: Iterable[Json]) -> Iterator[bytes]:
    # Without the mark, Excel reads the file in a local code page.
    yield codecs.BOM_UTF8
    about = {name: campaign[name] for name in _OF_CAMPAIGN}
    rows = (
        one["question"] | one["usage"] | one | about | {"failed_criteria": failed_criteria(one)} for one in attempts
    )
    for values in chain([list(COLUMNS)], ([row[name] for name in COLUMNS] for row in rows)):
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(cell, values))
        yield line.getvalue().encode()


def json_lines(campaign: Json, attempts: Iterable[Json]) -> Iterator[bytes]:
    about = {name: campaign[name] for name in _OF_CAMPAIGN}
    for attempt in attempts:
        yield to_json(about | attempt, inf_nan_mode="null") + b"\n"
