"""Where two nested descriptions differ, whatever fields they have."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel


class Difference(BaseModel):
    # Nested names are joined with dots.
    field: str
    baseline: Any
    candidate: Any


def differences(baseline: Any, candidate: Any, path: tuple[str, ...] = ()) -> Iterator[Difference]:
    if baseline == candidate:
        return
    if all(side is None or isinstance(side, Mapping) for side in (baseline, candidate)):
        baseline, candidate = baseline or {}, candidate or {}
        for name in {**baseline, **candidate}:
            yield from differences(baseline.get(name), candidate.get(name), (*path, name))
    else:
        yield Difference(field=".".join(path), baseline=baseline, candidate=candidate)
