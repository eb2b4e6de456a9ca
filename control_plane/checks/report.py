"""The result of a check."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from pydantic import BaseModel, computed_field

from assay_core.errors import AssayError
from control_plane.attempt.sandbox.base import SandboxFault


class Check(BaseModel):
    layer: str
    status: Literal["ok", "warning", "failed"] = "ok"
    # Of a failure: the cause and the fix.
    detail: str = ""

    def warn(self, detail: str) -> None:
        self.status, self.detail = "warning", detail


class Failed(AssayError):
    pass


class Report(BaseModel):
    checks: list[Check] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return all(check.status != "failed" for check in self.checks)

    @contextmanager
    def checking(self, layer: str) -> Iterator[Check]:
        """An error in the block fails this check, and goes no further."""
        self.checks.append(check := Check(layer=layer))
        try:
            yield check
        except (AssayError, OSError, SandboxFault) as error:
            check.status, check.detail = "failed", str(error)
