"""Sessions, the runs that freeze a selection of questions, and their tasks."""

import asyncio
import hashlib
import json
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from assay_core.errors import Forbidden, NotFound
from assay_core.protocol import Run, RunRequest, SessionRequest, Task, TaskEntry
from bench_server.bank import load_required_bank
from bench_server.blobs import Blobs
from bench_server.catalog import Catalog
from bench_server.frozen import FrozenQuestion
from bench_server.store.runs import FrozenTask, RunStore
from bench_server.store.tables import RunRow, SessionRow
from bench_server.tokens import OPERATOR


class Session(BaseModel, from_attributes=True):
    session_id: str
    model_name: str
    created_at: datetime


class Runs:
    def __init__(self, store: RunStore, catalog: Catalog, blobs: Blobs) -> None:
        self._store = store
        self._catalog = catalog
        self._blobs = blobs

    async def open_session(self, token_id: str, request: SessionRequest) -> Session:
        row = SessionRow(session_id=_dated_id("S", 3), token_id=token_id, **request.model_dump())
        await self._store.add_session(row)
        return Session.model_validate(row)

    async def sessions(self, token_id: str, limit: int) -> list[Session]:
        return [Session.model_validate(row) for row in await self._store.sessions(token_id, limit)]

    async def create(self, token_id: str, session_id: str, request: RunRequest) -> Run:
        session = await self._store.session(token_id, session_id)
        if request.repeat_of:
            tasks = await self._store.tasks(token_id, request.repeat_of)
            questions, warnings = [(task.frozen, task.row.owner) for task in tasks], list[str]()
        else:
            questions, warnings = await self._select(token_id, request)
        run = RunRow(
            run_id=_dated_id("R", 4),
            session_id=session_id,
            token_id=token_id,
            model_name=request.model_name or session.model_name,
            catalog_hash=await asyncio.to_thread(_catalog_hash, [frozen for frozen, _ in questions]),
        )
        await self._store.add_run(run, questions)
        return Run(**run.model_dump(), question_ids=[frozen.question.id for frozen, _ in questions], warnings=warnings)

    async def _select(self, token_id: str, request: RunRequest) -> tuple[list[tuple[FrozenQuestion, str]], list[str]]:
        catalog = await self.catalog(token_id, request.bank_paths)
        entries = catalog.select(request)
        selected = {entry.summary.id for entry in entries}
        warnings = [
            # The details may quote a reference.
            problem.summary if token_id == OPERATOR else problem.headline
            for problem in catalog.problems
            if problem.question_id in selected or (problem.left_out and not request.question_ids)
        ]
        return [(entry.frozen, entry.owner) for entry in entries], warnings

    async def catalog(self, token_id: str, folders: list[Path]) -> Catalog:
        """The questions in those folders as they are now or, with none, the hosted ones."""
        if not folders:
            return self._catalog
        if token_id != OPERATOR:
            raise Forbidden("Only the operator's token may name a folder on the server.")
        return await asyncio.to_thread(self._read_banks, folders)

    def _read_banks(self, folders: list[Path]) -> Catalog:
        return Catalog(load_required_bank(folder, self._blobs) for folder in dict.fromkeys(folders))

    async def get(self, token_id: str, run_id: str) -> Run:
        run, question_ids = await self._store.run(token_id, run_id)
        return Run(**run.model_dump(), question_ids=question_ids)

    async def tasks(self, token_id: str, run_id: str, *, trusted: bool = False) -> list[TaskEntry]:
        tasks = await self._store.tasks(token_id, run_id)
        entries = (
            task_entry(task.frozen, task.row.position, task.row.version, by_owner=task.by_owner, trusted=trusted)
            for task in tasks
        )
        return await asyncio.to_thread(list, entries)

    async def start_task(self, token_id: str, run_id: str, question_id: str, *, trusted: bool = False) -> Task:
        """The first call starts the question's clock."""
        task = await self._store.start_task(token_id, run_id, question_id)
        return Task(
            **_described(task.frozen),
            run_id=run_id,
            prompt=task.frozen.question.human_prompt_seed,
            started_at=task.row.started_at,
            data_files=task.frozen.data_files,
            follow_ups=_follow_ups(task, trusted),
        )

    async def data_file(self, token_id: str, run_id: str, question_id: str, name: str) -> Path:
        task = await self._store.start_task(token_id, run_id, question_id)
        return self._blobs.path(task.frozen.data_blob(name))

    async def solution(self, token_id: str, run_id: str, question_id: str) -> Path:
        task = await self._store.task(token_id, run_id, question_id)
        if not task.by_owner:
            raise Forbidden("Only the token that owns a bank can fetch its solutions.")
        if not task.frozen.solution:
            raise NotFound(f"Question {question_id} has no solution.py.")
        return self._blobs.path(task.frozen.solution)


def _follow_ups(task: FrozenTask, trusted: bool) -> list[str]:
    """Any other token may be the agent's own, which would then know what it is going to be asked."""
    return task.frozen.question.follow_ups if task.by_owner or trusted else []


def task_entry(
    frozen: FrozenQuestion, position: int, version: str | None = None, *, by_owner: bool, trusted: bool = False
) -> TaskEntry:
    """A stored `version` saves working it out."""
    return TaskEntry(
        **_described(frozen),
        position=position,
        difficulty=frozen.question.difficulty,
        version=version or frozen.version,
        needs_judge=frozen.needs_judge,
        has_solution=by_owner and frozen.solution is not None,
        turns=frozen.question.turns if frozen.question.follow_ups else None,
        has_follow_ups=bool(frozen.question.follow_ups) and (by_owner or trusted),
    )


def _described(frozen: FrozenQuestion) -> dict[str, object]:
    question = frozen.question
    return {
        "question_id": question.id,
        "capability": question.capabilities,
        "task_type": question.task_type,
        "domain": question.domain,
        "intent": question.intent,
    }


def _dated_id(prefix: str, random_bytes: int) -> str:
    return f"{prefix}{datetime.now(UTC):%Y%m%d_%H%M%S}_{secrets.token_hex(random_bytes)}"


def _catalog_hash(questions: Sequence[FrozenQuestion]) -> str:
    """Covers the data files too, through each question's version."""
    return hashlib.sha256(json.dumps([frozen.version for frozen in questions]).encode()).hexdigest()
