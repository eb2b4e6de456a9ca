"""Tables. A change here needs a migration: see `script/migration`."""

import time
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Computed, Index, MetaData, String, UniqueConstraint
from sqlmodel import Field, SQLModel

from assay_core.database import json_field
from assay_core.drafting import Fault, Proof
from assay_core.protocol import Grade, TaskEntry
from assay_core.submission import Usage
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.authoring.models import (
    DraftStatus,
    Generation,
    Refinement,
    Source,
    SourceWork,
    Spent,
    StoredFile,
    Template,
)
from control_plane.campaigns.models import Configuration, EarlierTry, Origin, Provenance, Summary, TaskPayload, Work
from control_plane.campaigns.states import AttemptStatus, CampaignStatus
from control_plane.evalhub.models import Part, Submission
from control_plane.regrading.models import GradeHistory, Regrade

MIGRATIONS = Path(__file__).with_name("migrations")


class Table(SQLModel):
    metadata = MetaData()


class UserRow(Table, table=True):
    __tablename__ = "users"

    user_id: str = Field(primary_key=True)
    password_hash: str | None = None
    admin: bool = False
    # The name stays taken, so that nobody inherits what this user left.
    disabled: bool = False
    created_at: float = Field(default_factory=time.time)


class TokenRow(Table, table=True):
    """An API token, or the secret in a browser's cookie."""

    __tablename__ = "tokens"

    token_id: str = Field(primary_key=True)
    token_hash: str = Field(unique=True)
    user_id: str = Field(index=True)
    name: str
    created_at: float = Field(default_factory=time.time)
    # Only a browser's expires.
    expires_at: float | None = None


class CampaignRow(Table, table=True):
    __tablename__ = "campaigns"

    campaign_id: str = Field(primary_key=True)
    owner_id: str = Field(index=True)
    model_name: str
    label: str | None = None
    # An experiment is the campaigns that one owner filed under one name.
    experiment: str | None = None
    shared: bool = False
    archived: bool = False
    status: str = Field(default=CampaignStatus.DRAFT, index=True)
    error: str | None = None
    # Paused only because its control plane stopped, so the next `assay serve` goes on with it.
    interrupted: bool = False
    # The start of the hash of a model key that came with a request, so that the same key can be recognised later.
    key_fingerprint: str | None = None
    benchmark_url: str | None = None
    benchmark_session_id: str | None = None
    created_at: float = Field(default_factory=time.time)
    updated_at: float = Field(default_factory=time.time)
    started_at: float | None = None
    finished_at: float | None = None
    benchmark_run_ids: list[str] = json_field(list[str], default_factory=list)
    # The jury's models. None if no question needs one.
    judges: list[str] | None = json_field(list[str], default=None)
    sandbox: SandboxPolicy | None = json_field(SandboxPolicy, default=None)
    provenance: Provenance | None = json_field(Provenance, default=None)
    warnings: list[str] = json_field(list[str], default_factory=list)
    regrade: Regrade | None = json_field(Regrade, default=None)
    # As of the campaign's last change of state. A live campaign's is computed from its attempts.
    summary: Summary = json_field(Summary, default_factory=Summary)
    configuration: Configuration = json_field(Configuration)
    # Only an imported campaign has one. Such a campaign is a record, and never runs.
    origin: Origin | None = json_field(Origin, default=None)


class Spend(SQLModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    cost_usd: float | None = None

    @property
    def usage(self) -> Usage:
        return Usage(**{name: getattr(self, name) for name in Usage.model_fields})


# `states.Verdict`, computed by SQLite so that it can filter and count by it.
_VERDICT = """CASE
    WHEN status = 'completed' THEN CASE WHEN passed THEN 'passed' WHEN score > 0 THEN 'partial' ELSE 'wrong' END
    WHEN status = 'failed' THEN CASE WHEN score IS NULL THEN 'unscored' ELSE 'crashed' END
    WHEN status IN ('runtime_starting', 'cancelling') THEN 'running'
    WHEN status = 'submitting' THEN 'grading'
    ELSE status END"""


class AttemptRow(Table, Spend, table=True):
    """Long columns come last, so that SQLite can sum the short ones without reading them."""

    __tablename__ = "attempts"
    __table_args__ = (
        Index("attempts_in_order", "campaign_id", "position", unique=True),
        Index("attempts_by_revision", "campaign_id", "revision"),
    )

    attempt_id: str = Field(primary_key=True)
    campaign_id: str = Field(foreign_key="campaigns.campaign_id", ondelete="CASCADE")
    position: int
    # Rises with every change to the campaign's attempts, so a viewer can ask for what it has not seen.
    revision: int = 0
    question_id: str
    repeat: int
    status: str = AttemptStatus.QUEUED
    cause: str | None = None
    score: float | None = None
    passed: bool | None = None
    verdict: str | None = Field(default=None, sa_column=Column(String, Computed(_VERDICT, persisted=False)))
    truncated: bool = False
    resumed: bool = False
    # A person's verdict on a criterion is part of the score.
    overridden: bool = False
    sandbox: str
    active_ms: int = 0
    judge_tokens: int = 0
    judge_cost_usd: float | None = None
    idempotency_key: str
    benchmark_attempt_id: str | None = None
    grading_job_id: str | None = None
    created_at: float
    updated_at: float
    error: str | None = None
    question: TaskEntry = json_field(TaskEntry)
    task_payload: TaskPayload | None = json_field(TaskPayload, default=None)
    grade: Grade | None = json_field(Grade, default=None)
    earlier_tries: list[EarlierTry] = json_field(list[EarlierTry], default_factory=list)
    grade_history: GradeHistory | None = json_field(GradeHistory, default=None)
    work: Work | None = json_field(Work, default=None)

    @property
    def runtime_session_id(self) -> str:
        return session_id(self.campaign_id, self.position)


class QuestionSetRow(Table, table=True):
    __tablename__ = "question_sets"
    __table_args__ = (UniqueConstraint("owner_id", "name"),)

    set_id: str = Field(primary_key=True)
    owner_id: str
    name: str
    shared: bool
    created_at: float = Field(default_factory=time.time)
    updated_at: float = Field(default_factory=time.time)
    question_ids: list[str] = json_field(list[str])


class SessionRow(Table, Spend, table=True):
    """A user's conversation with the agent. Whether the agent is at work is known only to the running process."""

    __tablename__ = "sessions"

    session_id: str = Field(primary_key=True)
    owner_id: str = Field(index=True)
    title: str | None = None
    shared: bool = False
    model_name: str
    named_model: str | None = None
    base_url: str | None = None
    instruction: str | None = None
    network: bool = False
    error: str | None = None
    created_at: float = Field(default_factory=time.time)
    updated_at: float = Field(default_factory=time.time)


class DraftRow(Table, table=True):
    __tablename__ = "drafts"

    draft_id: str = Field(primary_key=True)
    owner_id: str = Field(index=True)
    shared: bool = False
    batch_id: str | None = None
    status: str = DraftStatus.INVALID
    question_id: str | None = None
    intent: str | None = None
    version: int = 1
    # The published draft that it is a new version of.
    revises: str | None = None
    model_written: bool = False
    refinement_count: int = 0
    published_bank_id: str | None = None
    created_at: float = Field(default_factory=time.time)
    updated_at: float = Field(default_factory=time.time)
    spent: Spent = json_field(Spent, default_factory=Spent)
    source: Source = json_field(Source, default_factory=Source)
    faults: list[Fault] = json_field(list[Fault], default_factory=list)
    needed_files: list[str] = json_field(list[str], default_factory=list)
    files: dict[str, StoredFile] = json_field(dict[str, StoredFile], default_factory=dict)
    question_yaml: str
    generation: Generation | None = json_field(Generation, default=None)
    evidence: dict[str, Any] | None = json_field(dict[str, Any], default=None)
    work: SourceWork | None = json_field(SourceWork, default=None)
    proof: Proof | None = json_field(Proof, default=None)
    refinements: list[Refinement] = json_field(list[Refinement], default_factory=list)


class TemplateRow(Table, table=True):
    __tablename__ = "question_templates"

    owner_id: str = Field(primary_key=True)
    template_id: str = Field(primary_key=True)
    template: Template = json_field(Template)


class UserBankRow(Table, table=True):
    """The bank that was created for a user at a benchmark server."""

    __tablename__ = "user_banks"
    __table_args__ = (UniqueConstraint("server", "bank_id"),)

    # Its URL, or empty for the local server.
    server: str = Field(primary_key=True)
    owner_id: str = Field(primary_key=True)
    bank_id: str


class JobRow(Table, table=True):
    """A group of campaigns that were submitted together. Its state follows from theirs."""

    __tablename__ = "jobs"

    job_id: str = Field(primary_key=True)
    owner_id: str = Field(index=True)
    # A hash of the submission.
    fingerprint: str
    # A request has named its id, so the answer to its submission arrived.
    acknowledged: bool = False
    cancelled: bool = False
    # Some of its campaigns are still to be started.
    unstarted: bool = True
    # It has an experiment, and the trackers are still to be told of its end.
    unreported: bool
    experiment_url: str | None = None
    threshold: float
    created_at: float = Field(default_factory=time.time)
    submission: Submission = json_field(Submission)
    parts: list[Part] = json_field(list[Part])
    # For each part, the `kind` of its provider.
    kinds: list[str] = json_field(list[str])


class ErrandRow(Table, table=True):
    """An optimization or a batch of drafts. See `control_plane.errands`."""

    __tablename__ = "errands"

    errand_id: str = Field(primary_key=True)
    kind: str
    owner_id: str = Field(index=True)
    created_at: float
    state: dict[str, Any] = json_field(dict[str, Any])


def session_id(campaign_id: str, position: int) -> str:
    return f"eval_{campaign_id[:12]}_{position + 1:04}"
