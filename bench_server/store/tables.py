"""Tables. A change here needs a migration: see `script/migration`."""

import time
from pathlib import Path

from sqlalchemy import MetaData, UniqueConstraint
from sqlmodel import Field, SQLModel

from assay_core.database import json_field
from assay_core.protocol import Grade, JobStatus
from assay_core.submission import SubmissionMeta
from bench_server.frozen import FrozenQuestion

MIGRATIONS = Path(__file__).with_name("migrations")


class Table(SQLModel):
    metadata = MetaData()


class TokenRow(Table, table=True):
    __tablename__ = "tokens"

    token_id: str = Field(primary_key=True)
    token_hash: str = Field(unique=True)
    # The operator believes the agent's active time that this token reports.
    trusted: bool = False
    # The agent's name on the leaderboard.
    name: str = ""
    # An account's id, or the operator's. None for a token from `POST /token`.
    issued_by: str | None = Field(default=None, index=True)
    created_at: float = Field(default_factory=time.time)
    revoked_at: float | None = None


class AccountRow(Table, table=True):
    __tablename__ = "accounts"

    account_id: str = Field(primary_key=True)
    username: str = Field(unique=True)
    password_hash: str
    created_at: float = Field(default_factory=time.time)


class SignInRow(Table, table=True):
    """A browser's cookie, got with an account's password or with a token."""

    __tablename__ = "sign_ins"

    secret_hash: str = Field(primary_key=True)
    account_id: str | None = Field(default=None, foreign_key="accounts.account_id")
    # Not the token's id, so that the cookie stops working when the operator's token changes.
    token_hash: str | None = None
    expires_at: float = Field(index=True)


class SessionRow(Table, table=True):
    __tablename__ = "sessions"

    session_id: str = Field(primary_key=True)
    token_id: str = Field(foreign_key="tokens.token_id", index=True)
    model_name: str
    baseline: bool
    created_at: float = Field(default_factory=time.time)


class VersionRow(Table, table=True):
    __tablename__ = "question_versions"

    version: str = Field(primary_key=True)
    frozen: FrozenQuestion = json_field(FrozenQuestion)


class RunRow(Table, table=True):
    __tablename__ = "runs"

    run_id: str = Field(primary_key=True)
    session_id: str = Field(foreign_key="sessions.session_id", index=True)
    token_id: str = Field(foreign_key="tokens.token_id", index=True)
    model_name: str
    catalog_hash: str
    created_at: float = Field(default_factory=time.time)


class TaskRow(Table, table=True):
    __tablename__ = "tasks"

    run_id: str = Field(foreign_key="runs.run_id", primary_key=True)
    question_id: str = Field(primary_key=True)
    position: int
    version: str = Field(foreign_key="question_versions.version")
    # The token that owned the question's bank when the run was frozen.
    owner: str
    started_at: float | None = None


class SubmissionRow(Table, table=True):
    """A submission and its grading job are one row, so that neither can exist without the other."""

    __tablename__ = "submissions"
    __table_args__ = (UniqueConstraint("run_id", "question_id", "idempotency_key"),)

    attempt_id: str = Field(primary_key=True)
    job_id: str = Field(unique=True)
    run_id: str = Field(foreign_key="runs.run_id")
    question_id: str
    idempotency_key: str
    # 0 for the first submission to this question of the run.
    number: int = 0
    status: str = Field(default=JobStatus.QUEUED, index=True)
    error: str = ""
    duration_ms: int
    created_at: float = Field(default_factory=time.time)
    updated_at: float = Field(default_factory=time.time, index=True)
    grade: Grade | None = json_field(Grade, default=None)
    # Submitted paths, with the blob of each.
    files: dict[str, str] = json_field(dict[str, str])
    meta: SubmissionMeta = json_field(SubmissionMeta)
