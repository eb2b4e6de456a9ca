"""What belongs to a user is private until it is shared, and then others may only read it."""

from typing import Any, Protocol, TypeVar

from sqlalchemy import ColumnElement, or_

from assay_core.errors import Forbidden


class Owned(Protocol):
    owner_id: str


Row = TypeVar("Row", bound=Owned)


def visible_to(table: Any, user_id: str) -> ColumnElement[bool]:
    return or_(table.owner_id == user_id, table.shared)


def require_owner(row: Row, user_id: str) -> Row:
    if row.owner_id != user_id:
        raise Forbidden(f"{row.owner_id} shared this for reading. Only they can change it.")
    return row
