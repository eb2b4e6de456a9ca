"""A regrade is a copy of a submission in a run of its own. Its job's id starts with the first job's."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, insert
from sqlmodel import Session, col, select

from assay_core.database import Store, looks_up, writes
from assay_core.protocol import Grade, JobStatus
from bench_server.frozen import FrozenQuestion
from bench_server.store.runs import FrozenTask, add_tasks, find_task
from bench_server.store.tables import RunRow, SessionRow, SubmissionRow

_RELATED = select(SubmissionRow).where(col(SubmissionRow.job_id).between(bindparam("first"), bindparam("last")))
_ADD_SESSION = insert(SessionRow).prefix_with("OR IGNORE")
_ADD_RUN, _ADD_SUBMISSION = insert(RunRow), insert(SubmissionRow)


@dataclass(frozen=True)
class Grading:
    row: SubmissionRow
    task: FrozenTask


class RegradeStore(Store):
    @looks_up
    def gradings(self, db: Session, token_id: str, job_id: str) -> Sequence[Grading]:
        """Every grading of that job's submission: the job's own, then the latest first. Empty if it is unknown."""
        first = job_id.partition(".")[0]
        related = db.exec(_RELATED, params={"first": first, "last": f"{first}.g"})
        rows = sorted(related, key=lambda row: (row.job_id != job_id, -row.updated_at))
        found = [Grading(row, task) for row in rows if (task := find_task(db, row.run_id, row.question_id))]
        return found if found and found[0].row.job_id == job_id and found[0].task.run.token_id == token_id else []

    @writes
    def add(self, db: Session, first: Grading, mark: str, frozen: FrozenQuestion, owner: str, known: Grade) -> bool:
        """Whether the job is to be queued: it is new, or it had failed. `known` holds the verdicts that stand."""
        row, run = first.row, first.task.run
        if earlier := db.get(SubmissionRow, f"{row.attempt_id}.{mark}"):
            if failed := earlier.status == JobStatus.FAILED:
                earlier.status, earlier.error = JobStatus.QUEUED, ""
            return failed
        # A baseline's session never ranks, and only a run whose id starts with R takes uploads.
        session_id, run_id = f"{run.session_id}.regrades", f"G{row.attempt_id}.{mark}"
        shared = {"session_id": session_id, "token_id": run.token_id, "model_name": run.model_name}
        db.connection().execute(_ADD_SESSION, {**shared, "baseline": True})
        db.connection().execute(_ADD_RUN, {**shared, "run_id": run_id, "catalog_hash": frozen.version})
        add_tasks(db, run_id, [(frozen, owner)])
        copied = {
            name: getattr(row, name) for name in ("question_id", "idempotency_key", "duration_ms", "files", "meta")
        }
        ids = {"attempt_id": f"{row.attempt_id}.{mark}", "job_id": f"{row.job_id}.{mark}", "run_id": run_id}
        db.connection().execute(_ADD_SUBMISSION, {**ids, **copied, "grade": known})
        return True
