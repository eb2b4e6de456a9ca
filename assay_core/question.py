"""The `question.yaml` schema."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, Field


class TaskType(StrEnum):
    SEARCH_AND_INTERPRETATION = "search_and_interpretation"


class Reference(BaseModel):
    """What a criterion is checked against. It belongs to the criterion whose `id` equals its `key`."""

    key: str
    value: Any = None
    tolerance: float | None = Field(default=None, ge=0)
    unit: str | None = None
    tool_name: str | None = None
    tool_arg: str | None = None
    workspace_resolve: Literal["recursive", "root"] = "recursive"


class Criterion(BaseModel):
    id: str
    criterion: str
    verify: str
    weight: float = Field(default=0.5, ge=0)
    capability: str | None = None
    params: dict[str, Any] | None = None
