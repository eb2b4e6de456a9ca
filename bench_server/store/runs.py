import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, func, update
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import Session, col, select

from assay_core.database import Database, Store, looks_up, reads, writes
from assay_core.errors import Forbidden, NotFound
from bench_server.frozen import FrozenQuestion
from bench_server.store.tables import RunRow, SessionRow, TaskRow, VersionRow


@dataclass(frozen=True)
class FrozenTask:
    run: RunRow
    row: TaskRow
    frozen: FrozenQuestion

    @property
    def by_owner(self) -> bool:
        """Whether the run's token owns the question's bank."""
        return self.run.token_id == self.row.owner


# Built once, since building a statement costs more than running it and every attempt needs this one.
_TASKS = (
    select(RunRow, TaskRow, col(VersionRow.frozen))
    .join(TaskRow, col(TaskRow.run_id) == RunRow.run_id)
    .join(VersionRow, col(VersionRow.version) == TaskRow.version)
    .where(RunRow.run_id == bindparam("run_id"))
)
_TASK = _TASKS.where(TaskRow.question_id == bindparam("question_id"))
_START = (
    update(TaskRow)
    .where(col(TaskRow.run_id) == bindparam("run"), col(TaskRow.question_id) == bindparam("question"))
    .values(started_at=func.coalesce(TaskRow.started_at, bindparam("now")))
    .returning(col(TaskRow.started_at))
)
_REMEMBERED_TASKS = 1024


def own_session(db: Session, token_id: str, session_id: str) -> SessionRow:
    if not (session := db.get(SessionRow, session_id)):
        raise NotFound(f"There is no session {session_id!r}.")
    if session.token_id != token_id:
        raise Forbidden(f"Session {session_id} belongs to another token.")
    return session


def own_run(db: Session, token_id: str, run_id: str) -> RunRow:
    if not (run := db.get(RunRow, run_id)):
        raise NotFound(f"There is no run {run_id!r}.")
    if run.token_id != token_id:
        raise Forbidden(f"Run {run_id} belongs to another token.")
    return run


def find_task(db: Session, run_id: str, question_id: str) -> FrozenTask | None:
    found = db.exec(_TASK, params={"run_id": run_id, "question_id": question_id}).first()
    return FrozenTask(*found) if found else None


def add_tasks(db: Session, run_id: str, questions: Sequence[tuple[FrozenQuestion, str]], first: int = 0) -> None:
    """`questions` pairs each question with the owner of its bank."""
    versions = [{"version": frozen.version, "frozen": frozen} for frozen, _ in questions]
    db.connection().execute(insert(VersionRow).on_conflict_do_nothing(), versions)
    tasks = [
        {"run_id": run_id, "question_id": frozen.question.id, "position": at, "version": frozen.version, "owner": owner}
        for at, (frozen, owner) in enumerate(questions, first)
    ]
    db.connection().execute(insert(TaskRow), tasks)


class RunStore(Store):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        # A task never changes once it has started, and is needed again for its files, its submission and its grade.
        self._started: dict[tuple[str, str], FrozenTask] = {}

    @writes
    def add_session(self, db: Session, session: SessionRow) -> None:
        db.add(session)

    @looks_up
    def session(self, db: Session, token_id: str, session_id: str) -> SessionRow:
        return own_session(db, token_id, session_id)

    @reads
    def sessions(self, db: Session, token_id: str, limit: int) -> Sequence[SessionRow]:
        own = select(SessionRow).where(SessionRow.token_id == token_id)
        return db.exec(own.order_by(col(SessionRow.created_at).desc()).limit(limit)).all()

    @writes
    def add_run(self, db: Session, run: RunRow, questions: Sequence[tuple[FrozenQuestion, str]]) -> None:
        db.add(run)
        db.flush()
        add_tasks(db, run.run_id, questions)

    @reads
    def run(self, db: Session, token_id: str, run_id: str) -> tuple[RunRow, list[str]]:
        ids = select(TaskRow.question_id).where(TaskRow.run_id == run_id).order_by(col(TaskRow.position))
        return own_run(db, token_id, run_id), list(db.exec(ids))

    @reads
    def tasks(self, db: Session, token_id: str, run_id: str) -> list[FrozenTask]:
        own_run(db, token_id, run_id)
        found = db.exec(_TASKS.order_by(col(TaskRow.position)), params={"run_id": run_id})
        return [FrozenTask(*task) for task in found]

    async def task(self, token_id: str | None, run_id: str, question_id: str) -> FrozenTask:
        """`token_id` is None for the server's own use."""
        if not (task := self._started.get((run_id, question_id))):
            task = await self.database.look_up(lambda db: find_task(db, run_id, question_id))
        if not task or token_id not in {None, task.run.token_id}:
            await self.database.look_up(lambda db: own_run(db, token_id or "", run_id))
            raise NotFound(f"Question {question_id!r} is not in run {run_id}.")
        return task

    async def start_task(self, token_id: str, run_id: str, question_id: str) -> FrozenTask:
        task = await self.task(token_id, run_id, question_id)
        if not task.row.started_at:
            values = {"run": run_id, "question": question_id, "now": time.time()}
            task.row.started_at = await self.database.touch(lambda db: db.scalar(_START, values))
        self._started[run_id, question_id] = task
        if len(self._started) > _REMEMBERED_TASKS:
            del self._started[next(iter(self._started))]
        return task

    @writes
    def open_in_session(self, db: Session, session_id: str, frozen: FrozenQuestion, owner: str) -> FrozenQuestion:
        """Adds the question to the session's hidden run. Returns it as it was when it was first added."""
        if not (session := db.get(SessionRow, session_id)):
            raise NotFound(f"There is no session {session_id!r}.")
        if task := find_task(db, session_id, frozen.question.id):
            return task.frozen
        if not db.get(RunRow, session_id):
            db.add(RunRow(**session.model_dump(exclude={"baseline"}), run_id=session_id, catalog_hash=""))
            db.flush()
        opened = db.exec(select(func.count()).select_from(TaskRow).where(TaskRow.run_id == session_id)).one()
        add_tasks(db, session_id, [(frozen, owner)], opened)
        db.get_one(TaskRow, (session_id, frozen.question.id)).started_at = time.time()
        return frozen

    @reads
    def opened_in_session(self, db: Session, token_id: str, session_id: str, question_id: str) -> bool:
        own_session(db, token_id, session_id)
        return db.get(TaskRow, (session_id, question_id)) is not None
