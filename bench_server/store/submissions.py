import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, update
from sqlalchemy.orm import defer
from sqlmodel import Session, col, select

from assay_core.database import Store, looks_up, reads, touches, writes
from assay_core.errors import Conflict, NotFound
from assay_core.protocol import Grade, JobStatus
from bench_server.store.runs import own_run, own_session
from bench_server.store.tables import RunRow, SubmissionRow, TaskRow

MAX_SUBMISSIONS = 20

_KEYS = select(SubmissionRow.idempotency_key, SubmissionRow.attempt_id).where(
    SubmissionRow.run_id == bindparam("run_id"), SubmissionRow.question_id == bindparam("question_id")
)
_OF_JOB = select(SubmissionRow).where(SubmissionRow.job_id == bindparam("job_id"))
_JOB = (
    select(SubmissionRow, RunRow, TaskRow.owner)
    .join(RunRow, col(RunRow.run_id) == SubmissionRow.run_id)
    .join(TaskRow, (col(TaskRow.run_id) == RunRow.run_id) & (col(TaskRow.question_id) == SubmissionRow.question_id))
    .options(defer(SubmissionRow.meta))  # type: ignore[arg-type]
)
_OWN_JOB = _JOB.where(SubmissionRow.job_id == bindparam("job_id"), RunRow.token_id == bindparam("token_id"))
_INSERT = insert(SubmissionRow)
_UPDATE_JOB = update(SubmissionRow).where(col(SubmissionRow.job_id) == bindparam("job"))

# A submission, its run, and the token that owns its question's bank.
OwnedSubmission = tuple[SubmissionRow, RunRow, str]


class JobState(NamedTuple):
    """The columns that grading fills."""

    status: JobStatus
    grade: Grade | None
    error: str
    updated_at: float

    @classmethod
    def ended(cls, grade: Grade | None, error: str) -> "JobState":
        return cls(JobStatus.FAILED if error else JobStatus.COMPLETED, grade, error, time.time())


def _keys(db: Connection, run_id: str, question_id: str) -> dict[str, str]:
    """The ids of a task's submissions, by their idempotency keys."""
    return dict(db.execute(_KEYS, {"run_id": run_id, "question_id": question_id}).all())


class SubmissionStore(Store):
    @looks_up
    def get(self, db: Session, attempt_id: str) -> SubmissionRow:
        return db.get_one(SubmissionRow, attempt_id)

    @looks_up
    def keys(self, db: Session, run_id: str, question_id: str) -> dict[str, str]:
        return _keys(db.connection(), run_id, question_id)

    @touches
    def add(self, db: Connection, submission: SubmissionRow) -> str:
        """Returns its id or, if its key was used before, that of the earlier submission, which stands."""
        earlier = _keys(db, submission.run_id, submission.question_id)
        if submission.idempotency_key in earlier:
            return earlier[submission.idempotency_key]
        if len(earlier) >= MAX_SUBMISSIONS:
            raise Conflict(f"A run takes {MAX_SUBMISSIONS} submissions to one question. Open a new run to go on.")
        submission.number = len(earlier)
        db.execute(_INSERT, {name: getattr(submission, name) for name in SubmissionRow.model_fields})
        return submission.attempt_id

    @reads
    def attempt(self, db: Session, token_id: str, run_id: str, attempt_id: str) -> tuple[SubmissionRow, RunRow]:
        run = own_run(db, token_id, run_id)
        submission = db.get(SubmissionRow, attempt_id)
        if not submission or submission.run_id != run_id:
            raise NotFound(f"Run {run_id} has no attempt {attempt_id!r}.")
        return submission, run

    @looks_up
    def job(self, db: Session, token_id: str, job_id: str) -> OwnedSubmission:
        if not (found := db.exec(_OWN_JOB, params={"job_id": job_id, "token_id": token_id}).first()):
            raise NotFound(f"There is no grading job {job_id!r}.")
        return found

    @reads
    def open_jobs(self, db: Session) -> Sequence[str]:
        queued = select(SubmissionRow.job_id).where(SubmissionRow.status == JobStatus.QUEUED)
        return db.exec(queued.order_by(col(SubmissionRow.created_at))).all()

    @looks_up
    def to_grade(self, db: Session, job_id: str) -> SubmissionRow:
        return db.exec(_OF_JOB, params={"job_id": job_id}).one()

    @touches
    def finish(self, db: Connection, job_id: str, ending: JobState) -> None:
        db.execute(_UPDATE_JOB, {"job": job_id, **ending._asdict()})

    @writes
    def reopen(self, db: Session, job_id: str) -> bool:
        failed = _UPDATE_JOB.where(col(SubmissionRow.status) == JobStatus.FAILED)
        values = {"job": job_id, "status": JobStatus.QUEUED, "error": "", "updated_at": time.time()}
        return db.connection().execute(failed, values).rowcount == 1

    @reads
    def of_token(
        self, db: Session, token_id: str, *, run_id: str | None, session_id: str | None, question_id: str | None
    ) -> Sequence[OwnedSubmission]:
        """In the order in which they were submitted."""
        query = _JOB.where(RunRow.token_id == token_id).order_by(col(SubmissionRow.created_at))
        if run_id:
            query = query.where(RunRow.run_id == own_run(db, token_id, run_id).run_id)
        elif session_id:
            query = query.where(RunRow.session_id == own_session(db, token_id, session_id).session_id)
        if question_id:
            query = query.where(TaskRow.question_id == question_id)
        return db.exec(query).all()

    @reads
    def count_tasks(self, db: Session, run_ids: set[str]) -> int:
        return db.exec(select(func.count()).select_from(TaskRow).where(col(TaskRow.run_id).in_(run_ids))).one()
