"""Queries for the pages about what has been submitted and scored."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func
from sqlalchemy import select as select_columns
from sqlalchemy.orm import defer
from sqlmodel import Session, col, select

from assay_core.database import Store, reads
from assay_core.errors import NotFound
from bench_server.store.submissions import OwnedSubmission
from bench_server.store.tables import AccountRow, RunRow, SessionRow, SubmissionRow, TaskRow, TokenRow

_OF_RUN = col(RunRow.run_id) == SubmissionRow.run_id
_OF_TASK = (col(TaskRow.run_id) == SubmissionRow.run_id) & (col(TaskRow.question_id) == SubmissionRow.question_id)
_OF_SESSION = col(SessionRow.session_id) == RunRow.session_id
# Read by SQLite, which is many times faster than building each grade.
_SCORE = func.json_extract(SubmissionRow.grade, "$.overall_weighted_score")
_PASSED = func.json_extract(SubmissionRow.grade, "$.passed")
_SUBMISSIONS = (
    select(SubmissionRow, RunRow, TaskRow.owner)
    .join(RunRow, _OF_RUN)
    .join(TaskRow, _OF_TASK)
    .options(defer(SubmissionRow.meta), defer(SubmissionRow.files))  # type: ignore[arg-type]
    .order_by(col(SubmissionRow.created_at))
)


class Score(NamedTuple):
    token_id: str
    model_name: str
    run_id: str
    question_id: str
    version: str
    score: float
    passed: bool
    updated_at: float


class HistoryStore(Store):
    @reads
    def scores_since(self, db: Session, moment: float) -> list[Score]:
        """Of first submissions, outside baseline sessions."""
        columns: list[Any] = [RunRow.token_id, RunRow.model_name, RunRow.run_id, TaskRow.question_id, TaskRow.version]
        query = (
            select_columns(*columns, _SCORE, _PASSED, col(SubmissionRow.updated_at))
            .select_from(SubmissionRow)
            .join(RunRow, _OF_RUN)
            .join(TaskRow, _OF_TASK)
            .join(SessionRow, _OF_SESSION)
            .where(col(SubmissionRow.updated_at) >= moment, col(SubmissionRow.number) == 0, ~col(SessionRow.baseline))
        )
        scores = map(Score._make, db.connection().execute(query))
        return [score for score in scores if score.score is not None]

    @reads
    def token_names(self, db: Session, token_ids: Collection[str]) -> dict[str, tuple[str, str | None]]:
        """Each token's name, with the username of its account."""
        query = select(TokenRow.token_id, TokenRow.name, AccountRow.username).outerjoin(
            AccountRow, col(AccountRow.account_id) == TokenRow.issued_by
        )
        return {
            token_id: (name, username)
            for wanted in token_ids
            for token_id, name, username in db.exec(query.where(TokenRow.token_id == wanted))
        }

    @reads
    def first_submissions(self, db: Session, run_ids: Collection[str], question_id: str) -> Sequence[OwnedSubmission]:
        query = _SUBMISSIONS.where(SubmissionRow.question_id == question_id, SubmissionRow.number == 0)
        return db.exec(query.where(col(SubmissionRow.run_id).in_(run_ids))).all()

    @reads
    def sessions(
        self, db: Session, token_ids: Collection[str], offset: int, limit: int
    ) -> tuple[list[tuple[SessionRow, str, int]], int]:
        """A page of sessions, newest first, each with its token's name and its count of submissions; and the total."""
        own = col(SessionRow.token_id).in_(token_ids)
        page = select(SessionRow).where(own).order_by(col(SessionRow.created_at).desc()).offset(offset).limit(limit)
        total = db.exec(select(func.count()).select_from(SessionRow).where(own)).one()
        return [_described(db, session) for session in db.exec(page).all()], total

    @reads
    def session(self, db: Session, token_ids: Collection[str], session_id: str) -> tuple[SessionRow, str, int]:
        session = db.get(SessionRow, session_id)
        if not session or session.token_id not in token_ids:
            raise NotFound(f"You have no session {session_id!r}.")
        return _described(db, session)

    @reads
    def submissions(self, db: Session, session_id: str, offset: int, limit: int) -> Sequence[OwnedSubmission]:
        return db.exec(_SUBMISSIONS.where(RunRow.session_id == session_id).offset(offset).limit(limit)).all()


def _described(db: Session, session: SessionRow) -> tuple[SessionRow, str, int]:
    in_session: ColumnElement[bool] = col(RunRow.session_id) == session.session_id
    submissions = db.exec(select(func.count()).select_from(SubmissionRow).join(RunRow, _OF_RUN).where(in_session)).one()
    return session, db.get_one(TokenRow, session.token_id).name, submissions
