"""Inclusive limits on a number."""

import math
from typing import Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from bench_server.grading.verifiers.numbers import show


def within(value: float, expected: float, tolerance: float = 0) -> bool:
    """Inclusive in decimal terms: 1.1 is within 0.1 of 1.0, though the floats differ by a little more."""
    if not math.isfinite(value):
        return False
    return abs(value - expected) <= tolerance + 2 * math.ulp(max(abs(value), abs(expected), tolerance))


def around(expected: float, tolerance: float) -> str:
    return f"{show(expected)} ± {show(tolerance)}" if tolerance else show(expected)


class Bounds(BaseModel):
    """A value must meet every bound that is given."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    expected: float | None = Field(default=None, validation_alias=AliasChoices("expected", "target"))
    tolerance: float | None = Field(default=None, ge=0)
    min: float | None = Field(default=None, allow_inf_nan=True)
    max: float | None = Field(default=None, allow_inf_nan=True)

    @model_validator(mode="after")
    def _range_is_not_empty(self) -> Self:
        if not (-math.inf if self.min is None else self.min) <= (math.inf if self.max is None else self.max):
            raise ValueError("min must not exceed max")
        return self

    @property
    def has_range(self) -> bool:
        return any(limit is not None and math.isfinite(limit) for limit in (self.min, self.max))

    def admits(self, value: float) -> bool:
        return (
            math.isfinite(value)
            and (self.expected is None or within(value, self.expected, self.tolerance or 0))
            and (self.min is None or value >= self.min)
            and (self.max is None or value <= self.max)
        )

    def describe(self) -> str:
        parts = [] if self.expected is None else [around(self.expected, self.tolerance or 0)]
        parts += [f"{sign} {show(limit)}" for sign, limit in (("≥", self.min), ("≤", self.max)) if limit is not None]
        return " and ".join(parts)
