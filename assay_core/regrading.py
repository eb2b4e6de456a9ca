"""The benchmark protocol's objects for grading a stored submission again."""

from pathlib import Path

from pydantic import BaseModel, Field

from assay_core.protocol import Grade, TaskEntry
from assay_core.submission import Usage

MAX_PLANNED_JOBS = 20_000


class Source(BaseModel, str_max_length=500):
    # Where the current questions are, in place of the catalog. For the operator only.
    bank_paths: list[Path] = []


class PlanRequest(Source):
    job_ids: list[str] = Field(max_length=MAX_PLANNED_JOBS)
    # False runs no verifier, for a caller that is about to regrade anyway. A plan's grade then holds only votes.
    verify: bool = True


class RegradeRequest(Source):
    # The question's version that the plan named.
    version: str


class JudgeCall(BaseModel):
    judge: str
    # An estimate.
    usage: Usage


class Plan(BaseModel):
    """What a regrade of one job would do. With neither `obstacle` nor `task`, its grade is the current one."""

    job_id: str
    # Why the submission does not answer the question as it is now.
    obstacle: str | None = None
    task: TaskEntry | None = None
    # The criteria that ask what they asked before, whatever their weight.
    same_criteria: list[str] = []
    # Criteria that await `judge_calls` have no verdict in it.
    grade: Grade | None = None
    judge_calls: list[JudgeCall] = []
