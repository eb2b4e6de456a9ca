"""Tables. A change here needs a migration: see `script/migration`."""

import time
from pathlib import Path

from sqlalchemy import Index, MetaData
from sqlmodel import Field, SQLModel

from assay_core.database import json_field
from assay_core.protocol import Grade, TaskEntry
from assay_core.submission import Usage
from control_plane.campaigns.models import Configuration, Summary, TaskPayload, Work
from control_plane.campaigns.states import AttemptStatus, CampaignStatus

MIGRATIONS = Path(__file__).with_name("migrations")


class Table(SQLModel):
    metadata = MetaData()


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
    # The jury's models, if a question needs one.
    judges: list[str] = json_field(list[str], default_factory=list)
    warnings: list[str] = json_field(list[str], default_factory=list)
    # As of the campaign's last change of state. A live campaign's is computed from its attempts.
    summary: Summary = json_field(Summary, default_factory=Summary)
    configuration: Configuration = json_field(Configuration)


class AttemptRow(Table, table=True):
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
    truncated: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    cache_read_tokens: int = 0
    cost_usd: float | None = None
    idempotency_key: str
    benchmark_attempt_id: str | None = None
    grading_job_id: str | None = None
    created_at: float
    updated_at: float
    error: str | None = None
    question: TaskEntry = json_field(TaskEntry)
    task_payload: TaskPayload | None = json_field(TaskPayload, default=None)
    grade: Grade | None = json_field(Grade, default=None)
    work: Work | None = json_field(Work, default=None)

    @property
    def usage(self) -> Usage:
        return Usage(**{name: getattr(self, name) for name in Usage.model_fields})

    @property
    def runtime_session_id(self) -> str:
        return session_id(self.campaign_id, self.position)


def session_id(campaign_id: str, position: int) -> str:
    return f"eval_{campaign_id[:12]}_{position + 1:04}"
