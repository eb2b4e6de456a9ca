"""A row as JSON and back, by its table's own columns, so that a new column travels in bundles unasked."""

import json
import math
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Column
from sqlmodel import SQLModel

from assay_core.database import TypedJson

Row = TypeVar("Row", bound=SQLModel)

# Small enough for SQLite to sum, and for a calendar to show.
_LARGEST_NUMBER, _LATEST_TIME = 2**42, 10**11


@cache
def stored_columns(table: type[SQLModel]) -> dict[str, Column[Any]]:
    columns = table.metadata.tables[str(table.__tablename__)].columns
    return {column.name: column for column in columns if column.computed is None}


@cache
def _adapter(table: type[SQLModel], name: str) -> TypeAdapter[Any]:
    column = stored_columns(table)[name]
    annotation: Any = table.model_fields[name].annotation
    if isinstance(column.type, TypedJson):
        annotation = column.type.annotation | None if column.nullable else column.type.annotation
    return TypeAdapter(annotation)


def dump_row(row: SQLModel) -> dict[str, Any]:
    table = type(row)
    return {name: _adapter(table, name).dump_python(getattr(row, name), mode="json") for name in stored_columns(table)}


def load_row(table: type[Row], values: object) -> Row:
    """Table classes do not validate, so each column is checked here. Raises ValueError."""
    if not isinstance(values, dict):
        raise ValueError("a row is not a JSON object")
    columns = stored_columns(table)
    if unknown := sorted(values.keys() - columns):
        raise ValueError(f"this Assay has no column {unknown[0]!r}, and would lose it. Upgrade Assay")
    loaded = {}
    for name, value in values.items():
        loaded[name] = checked = _adapter(table, name).validate_json(json.dumps(value))
        limit = _LATEST_TIME if name.endswith("_at") else 1 if name == "score" else _LARGEST_NUMBER
        if isinstance(checked, int | float) and not (0 <= checked <= limit and math.isfinite(checked)):
            raise ValueError(f"{name} is out of range")
    row = table(**loaded)
    for name, column in columns.items():
        if not column.nullable and getattr(row, name, None) is None:
            raise ValueError(f"a row has no {name}")
    return row
