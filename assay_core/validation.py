"""Validation errors as a person wants to read them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def describe_error(error: Mapping[str, Any]) -> str:
    """One pydantic error as `field.path: what is wrong`."""
    message = str(error["msg"]).removeprefix("Value error, ")
    field = ".".join(str(part) for part in error["loc"] if part != "body")
    return f"{field}: {message}" if field else message


def describe_errors(errors: Iterable[Mapping[str, Any]]) -> str:
    return "; ".join(map(describe_error, errors))


def error_detail(body: str) -> str:
    """The message in an error response of either server, or the start of whatever else answered."""
    try:
        detail = json.loads(body)["detail"]
        return describe_errors(detail[:5]) if isinstance(detail, list) else str(detail)
    except (ValueError, KeyError, TypeError):
        return " ".join(body.split())[:200]


def some_of(names: Sequence[str], most: int = 5) -> str:
    """A list that stays one readable line however long it is."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
