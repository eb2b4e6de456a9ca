"""Runs a read-only query over a SQLite or CSV file of a question."""

import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import regex
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from assay_core.file_text import Unreadable, excerpt, read_text
from assay_core.paths import relative_path
from bench_server.grading.verifiers.numbers import lone_number
from bench_server.grading.verifiers.tables import read_rows, without_units_row

QUERY_SECONDS = 2.0
MAX_ROWS = 1000
_MAX_VALUE_BYTES = 2**20
_STEPS_BETWEEN_CLOCK_CHECKS = 1000
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "-"}
_PLAIN_NUMBER = regex.compile(r"[-+]?(?:[0-9]{1,18}|(?P<real>(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?))")
# Digits that name something: 007, or an id too long for an integer.
_LABEL = regex.compile(r"0[0-9]+|[0-9]{19,}")
_QUOTED = regex.compile(
    r"""'[^']*+'|`[^`]*+`|\[[^\]]*+\]|--[^\n]*+|/\*.*?\*/|"(?P<name>(?:[^"]|"")*+)\"""", regex.DOTALL
)


class QueryFailed(Exception):
    """The question's fault. The message may quote its private data."""


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, title="from_sql")

    file: Annotated[str, AfterValidator(relative_path)]
    query: str = Field(pattern=r"\S", max_length=10_000)
    all_rows: bool = False

    def run(self, files: Mapping[str, Path]) -> Any:
        """The one value that the query selects, or with `all_rows` the list of them."""
        try:
            if self.file not in files:
                raise Unreadable("it is not among the question's files")
            return self._value(self._rows(files[self.file]))
        except (sqlite3.Error, Unreadable) as fault:
            raise QueryFailed(f"{self.file}: {fault}") from None

    def _rows(self, path: Path) -> list[tuple[Any, ...]]:
        name = PurePosixPath(self.file)
        is_table = name.suffix.lower() in (".csv", ".tsv")
        address = ":memory:" if is_table else f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.executescript("PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF")
            doubtful = _load_table(database, name.stem, read_rows(read_text(path))) if is_table else {}
            return _select(database, self.query, doubtful)

    def _value(self, rows: list[tuple[Any, ...]]) -> Any:
        limit = MAX_ROWS if self.all_rows else 1
        if not rows:
            raise Unreadable("the query gave no row")
        if len(rows) > limit:
            raise Unreadable(f"the query gave more rows than {limit}" + ("" if self.all_rows else "; see all_rows"))
        if len(rows[0]) > 1:
            raise Unreadable(f"the query must select one column, not {len(rows[0])}")
        values = [value for (value,) in rows]
        if not all(isinstance(value, int | float | str) for value in values):
            raise Unreadable("the query gave NULL or a blob")
        return values if self.all_rows else values[0]


def _select(database: sqlite3.Connection, query: str, doubtful: Mapping[str, str]) -> list[tuple[Any, ...]]:
    refusals: list[str] = []

    def authorize(action: int, _table: str | None, name: str | None, *_: str | None) -> int:
        if action not in _READING:
            refusals.append("the query may only read, with one SELECT")
        elif action == sqlite3.SQLITE_FUNCTION and name in ("random", "randomblob"):
            refusals.append("an expected value cannot be random")
        elif action == sqlite3.SQLITE_READ and name and name in doubtful:
            refusals.append(doubtful[name])
        return sqlite3.SQLITE_DENY if refusals else sqlite3.SQLITE_OK

    deadline = time.monotonic() + QUERY_SECONDS
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
    database.set_authorizer(authorize)
    database.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CLOCK_CHECKS)
    # SQLite takes a misspelt "column" for a string, whose average is 0. In backticks it is an error.
    strict = _QUOTED.sub(lambda q: q[0] if q["name"] is None else _quoted(q["name"].replace('""', '"')), query)
    try:
        return database.execute(strict).fetchmany(MAX_ROWS + 1)
    except sqlite3.Error:
        if time.monotonic() > deadline:
            refusals.append(f"the query took more than {QUERY_SECONDS:g} s")
        if refusals:
            raise Unreadable(refusals[0]) from None
        raise


def _load_table(database: sqlite3.Connection, table: str, rows: list[list[str]]) -> dict[str, str]:
    """Returns the columns that no query may read, each with the reason."""
    # A title above the header fills one cell.
    start = next((index for index, row in enumerate(rows) if any(row[1:])), 0)
    if not (body := rows[start + 1 :]):
        raise Unreadable("it needs a header and a row of data")
    header = [name or f"column{index}" for index, name in enumerate(rows[start], 1)]
    if wide := next((row for row in body if any(row[len(header) :])), None):
        raise Unreadable(f"the row {excerpt(', '.join(wide))!r} has more cells than the header")
    body = without_units_row([row for row in body if row != rows[start]])
    columns, definitions, doubtful = [], [], {}
    for index, name in enumerate(header):
        cells = [row[index] if index < len(row) and row[index] not in _MISSING else None for row in body]
        numbers = [None if cell is None else _number(cell) for cell in cells]
        words = [cell for cell, number in zip(cells, numbers, strict=True) if cell and number is None]
        is_label = any(map(_LABEL.fullmatch, filter(None, cells)))
        # Taken as text, such a column would sort 9 after 10, and sum without a complaint.
        if words and not is_label and len(words) <= sum(number is not None for number in numbers):
            doubtful[name] = (
                f"the column {name!r} holds numbers, but also {excerpt(words[0])!r}; fix or empty that cell"
            )
        columns.append(cells if words or is_label else numbers)
        definitions.append(f"{_quoted(name)} {'TEXT' if words or is_label else _numeric_type(numbers)}")
    database.execute(f"CREATE TABLE {_quoted(table)} ({', '.join(definitions)})")
    marks = ", ".join("?" * len(header))
    database.executemany(f"INSERT INTO {_quoted(table)} VALUES ({marks})", zip(*columns, strict=True))
    return doubtful


def _number(cell: str) -> float | None:
    if plain := _PLAIN_NUMBER.fullmatch(cell):
        return float(cell) if plain["real"] else int(cell)
    return lone_number(cell)


def _numeric_type(numbers: Sequence[float | None]) -> str:
    return "REAL" if any(isinstance(number, float) for number in numbers) else "INTEGER"


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
