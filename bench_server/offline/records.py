"""The lines of `raw_runs.jsonl`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, model_validator

from assay_core.errors import InvalidInput
from assay_core.question import AnySpelling
from assay_core.validation import describe_errors

RECORDS_FILE = "raw_runs.jsonl"


class Record(BaseModel):
    """Fields that we do not know are carried along."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    question_id: str
    mode: Annotated[str, Field(pattern="^(direct|planner)$"), AnySpelling]
    repeat_idx: NonNegativeInt
    prompt: str
    answer: str
    run_status: Annotated[str, AnySpelling]
    error: str | None = None
    capabilities: list[str] = []
    task_type: str | None = None
    domain: str | None = None
    criteria_results: dict[str, Any] | list[Any] = {}
    passed_count: NonNegativeInt = 0
    total_count: NonNegativeInt = 0
    overall_weighted_score: float | None = Field(default=None, ge=0, le=1)
    model_name: str | None = None
    duration_ms: float | None = None
    token_usage: dict[str, Any] = {}
    tool_calls: list[Any] = []
    created_at: datetime | None = None

    @model_validator(mode="after")
    def _counts_agree(self) -> Self:
        if self.passed_count > self.total_count:
            raise ValueError("passed_count is above total_count")
        return self

    @property
    def score(self) -> float | None:
        """The original writes 0 for a run that it did not grade, or failed to."""
        graded = self.run_status != "grading_error" and (self.total_count or self.run_status == "timeout")
        return self.overall_weighted_score if graded else None

    @property
    def passed(self) -> bool:
        return self.score is not None and self.passed_count == self.total_count > 0

    def line(self) -> str:
        return self.model_dump_json(exclude_unset=True) + "\n"


def read_records(path: Path) -> list[Record]:
    records = []
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                records += [Record.model_validate_json(line)] if line.strip() else []
            except ValidationError as invalid:
                raise InvalidInput(f"{path}, line {number}: {describe_errors(invalid.errors()[:3])}.") from None
    if not records:
        raise InvalidInput(f"{path} holds no results.")
    return records
