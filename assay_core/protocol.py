"""The benchmark protocol's objects, as the server sends them and the control plane reads them.

A field that the original `mat-bench` lacks has a default, so that its replies parse too.
"""

from datetime import datetime
from enum import StrEnum
from operator import not_
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, NonNegativeInt

from assay_core.submission import Usage


class ServerInfo(BaseModel):
    api: Literal["mat-bench"]
    version: str = ""
    guide: str = "/guide"
    token_registration: bool = False
    # Whether the routes and parameters that Assay adds to the protocol are served.
    extensions: bool = False
    # The models of its jury. None where the server does not say.
    judges: list[str] | None = None


class QuestionSummary(BaseModel):
    id: str
    bank_id: str | None = None
    capability: list[str] = []
    task_type: str = ""
    domain: str = ""
    intent: str = ""
    tags: list[str] = []
    difficulty: str | None = None


class CatalogQuery(BaseModel):
    q: str | None = None
    capability: str | None = None
    task_type: str | None = None
    domain: str | None = None
    difficulty: str | None = None
    bank_id: str | None = None
    tags: list[str] = []
    offset: NonNegativeInt = 0
    limit: int | None = Field(default=None, ge=1, le=500)


class CatalogPage(BaseModel):
    questions: list[QuestionSummary]
    total: int | None = None
    offset: int = 0
    limit: int | None = None
    facets: dict[str, list[str]] = {}
    # For each value of each facet, how many questions would match if it were chosen.
    facet_counts: dict[str, dict[str, int]] = {}


class SessionRequest(BaseModel):
    model_name: str = Field(min_length=1, max_length=500)
    # A baseline, such as the reference solutions, is no model and never ranks.
    baseline: bool = False


class RunRequest(BaseModel):
    model_name: str | None = Field(default=None, max_length=500)
    question_ids: list[str] | None = None
    capability: str | None = None
    task_type: str | None = None
    domain: str | None = None
    tags: list[str] | None = None
    limit: NonNegativeInt | None = None
    # Banks on the server's disk to freeze as they are now, hosted or not. For the operator only.
    bank_paths: list[Path] = []
    # A run of the caller's whose frozen questions this one takes, in place of a selection.
    repeat_of: str | None = None


class Run(BaseModel):
    run_id: str
    session_id: str
    model_name: str
    status: str = "active"
    source: str = "official"
    catalog_hash: str
    question_ids: list[str]
    created_at: datetime
    # Questions that were left out and criteria that cannot be graded. Given when the run is created.
    warnings: list[str] = []


class TaskEntry(BaseModel):
    position: int
    question_id: str
    status: str = "activated"
    capability: list[str] = []
    task_type: str = ""
    domain: str = ""
    intent: str = ""
    difficulty: str | None = None
    # A hash of the question with its files.
    version: str | None = None
    needs_judge: bool = False
    # Whether the caller can fetch a solution.
    has_solution: bool = False
    # Of a conversation: the number of the user's turns, and whether the caller is given the later ones.
    turns: int | None = Field(default=None, exclude_if=not_)
    has_follow_ups: bool = Field(default=False, exclude_if=not_)


class FileDescriptor(BaseModel):
    key: str
    path: str
    filename: str


class QuestionPreview(QuestionSummary):
    prompt: str
    turns: int = 1
    data_files: list[FileDescriptor] = []


class Task(BaseModel):
    run_id: str
    question_id: str
    capability: list[str]
    task_type: str
    domain: str
    intent: str
    prompt: str
    started_at: datetime
    data_files: list[FileDescriptor] = []
    # The user's later turns. Only for the bank's owner or a trusted token, which must keep them from the agent.
    follow_ups: list[str] = Field(default=[], exclude_if=not_)


class Vote(BaseModel):
    judge: str
    # None when the judge gave no verdict.
    passed: bool | None
    reason: str
    # Every call that it took, unreadable replies included.
    usage: Usage = Field(default_factory=Usage)
    # Taken over from an earlier grading, which paid for it.
    reused: bool = False


class CriterionResult(BaseModel):
    criterion_id: str
    capability: str | None = None
    # None when the criterion could not be judged.
    passed: bool | None
    reason: str
    verify: str | None = None
    criterion: str | None = None
    weight: float | None = None
    # Like `criterion`, which may quote it, shown only to the bank's owner.
    expected: str | None = None
    # A judge has read the reference, so its reasons too are only for the bank's owner.
    votes: list[Vote] = []
    flags: list[Literal["tie", "self_judged", "answer_cut", "evidence_cut"]] = []
    # Of a conversation.
    turn: int | None = Field(default=None, exclude_if=not_)


class TurnResult(BaseModel):
    """How a turn of a conversation ended. Its verdicts are the criteria's that carry its number."""

    turn: int
    reached: bool = True
    truncated: bool = False


class ResultRow(BaseModel):
    question_id: str
    capability: list[str]
    domain: str
    run_status: Literal["completed", "error", "timeout", "grading_error"]
    passed_count: int
    total_count: int
    # None when a criterion could not be judged.
    overall_weighted_score: float | None


class Grade(ResultRow):
    passed: bool | None
    criteria_results: dict[str, CriterionResult]
    # Tokens by judge model.
    judge_usage: dict[str, Usage] = {}
    # Of a conversation: the turns that have criteria.
    turns: list[TurnResult] = Field(default=[], exclude_if=not_)


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"


class Job(BaseModel):
    job_id: str
    attempt_id: str
    session_id: str
    run_id: str
    question_id: str
    status: JobStatus
    error: str = ""
    created_at: datetime
    updated_at: datetime
    result: Grade | None = None

    @property
    def is_open(self) -> bool:
        return self.status in {JobStatus.QUEUED, JobStatus.RUNNING}


class Receipt(BaseModel):
    """The ids are null for a session-only submission."""

    attempt_id: str | None
    job_id: str | None
    question_id: str
    session_id: str | None = None
    run_id: str | None
    status: str
    idempotent_replay: bool = False
    # Only for a client that asked to wait, and only once it has ended.
    job: Job | None = Field(default=None, exclude_if=not_)


class Finding(BaseModel):
    file: Path
    line: int | None = None
    question_id: str
    message: str


class CheckedQuestion(BaseModel):
    question_id: str
    file: Path
    # Whether it has a solution to try.
    solved: bool


class BankReport(BaseModel):
    questions: list[CheckedQuestion]
    findings: list[Finding]
