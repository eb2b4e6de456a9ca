"""A visitor's own sessions, and submissions as each visitor may see them."""

from datetime import datetime

from pydantic import BaseModel

from assay_core.protocol import Grade, JobStatus
from bench_server.accounts import Visitor
from bench_server.results import visible_grade
from bench_server.runs import Session
from bench_server.store.history import HistoryStore
from bench_server.store.submissions import OwnedSubmission
from bench_server.store.tables import SessionRow


class OwnSession(Session):
    agent_name: str
    baseline: bool
    submissions: int


class Submitted(BaseModel):
    question_id: str
    run_id: str
    # Whether it is the first submission to this question of the run.
    first: bool
    status: str
    created_at: datetime
    result: Grade | None

    @classmethod
    def seen_by(cls, visitor: Visitor | None, found: OwnedSubmission) -> "Submitted":
        submission, run, owner = found
        grade = None if submission.status == JobStatus.QUEUED else submission.grade
        if grade and visitor and (visitor.owns(owner) or visitor.owns(run.token_id)):
            grade = visible_grade(grade, to_owner=visitor.owns(owner))
        elif grade:
            # A reason says what was read from the answer, and in a right answer that is the expected value.
            grade = grade.model_copy(update={"criteria_results": {}})
        return cls(
            question_id=submission.question_id,
            run_id=run.run_id,
            first=submission.number == 0,
            status=submission.status,
            created_at=submission.created_at,
            result=grade,
        )


class History:
    def __init__(self, store: HistoryStore) -> None:
        self._store = store

    async def sessions(self, visitor: Visitor, offset: int, limit: int) -> tuple[list[OwnSession], int]:
        """A page, newest first, and the total."""
        page, total = await self._store.sessions(visitor.token_ids, offset, limit)
        return [_own_session(*found) for found in page], total

    async def session(
        self, visitor: Visitor, session_id: str, offset: int, limit: int
    ) -> tuple[OwnSession, list[Submitted]]:
        """With a page of its submissions, oldest first."""
        session = _own_session(*await self._store.session(visitor.token_ids, session_id))
        page = await self._store.submissions(session_id, offset, limit)
        return session, [Submitted.seen_by(visitor, found) for found in page]


def _own_session(row: SessionRow, agent_name: str, submissions: int) -> OwnSession:
    return OwnSession(**row.model_dump(), agent_name=agent_name, submissions=submissions)
