"""Accepts submissions and reports on their grading jobs."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO
from uuid import uuid4

from pydantic import BaseModel

from assay_core.errors import BadRequest, Forbidden
from assay_core.protocol import Job, JobStatus, Receipt
from assay_core.submission import SubmissionMeta
from bench_server.blobs import Blobs
from bench_server.grading.queue import GradingQueue
from bench_server.results import visible_grade
from bench_server.store.runs import FrozenTask, RunStore
from bench_server.store.submissions import JobState, SubmissionStore
from bench_server.store.tables import RunRow, SubmissionRow, TokenRow


@dataclass(frozen=True)
class Upload:
    meta: SubmissionMeta
    files: Mapping[str, BinaryIO]


# Called only once the submission is known to be wanted, so that nothing is read for a refused or repeated one.
ReadUpload = Callable[[], AbstractAsyncContextManager[Upload]]


class Attempt(BaseModel):
    attempt_id: str
    session_id: str
    run_id: str
    question_id: str
    idempotency_key: str
    status: str
    created_at: datetime


class Submissions:
    def __init__(self, store: SubmissionStore, runs: RunStore, blobs: Blobs, queue: GradingQueue) -> None:
        self._store = store
        self._runs = runs
        self._blobs = blobs
        self._queue = queue

    async def submit(
        self,
        token: TokenRow,
        run_id: str,
        question_id: str,
        key: str,
        read: ReadUpload,
        session_id: str | None = None,
        wait: float = 0,
    ) -> Receipt:
        """The receipt of a new submission carries its job, if that ends within `wait` seconds."""
        task = await self._runs.task(token.token_id, run_id, question_id)
        if session_id and session_id != task.run.session_id:
            raise Forbidden(f"Run {run_id} is not part of session {session_id}.")
        if earlier := (await self._store.keys(run_id, question_id)).get(key):
            return _receipt(await self._store.get(earlier), task, replay=True)
        submitted_at = time.time()
        async with read() as upload:
            _check_turns(task, token, upload)
            files = await asyncio.to_thread(self._keep, upload.files) if upload.files else {}
        submission = SubmissionRow(
            attempt_id=f"A{uuid4().hex}",
            job_id=f"J{uuid4().hex}",
            run_id=run_id,
            question_id=question_id,
            idempotency_key=key,
            duration_ms=_duration_ms(task, token, upload.meta, submitted_at),
            files=files,
            meta=upload.meta,
        )
        # Shielded, so that a stored submission is queued even if its request is dropped just then.
        if (stored := await asyncio.shield(self._store_and_queue(submission))) != submission.attempt_id:
            return _receipt(await self._store.get(stored), task, replay=True)
        receipt = _receipt(submission, task, replay=False)
        if ending := await self._queue.wait(submission.job_id, wait):
            receipt.status, receipt.job = ending.status, _job(submission, task.run, ending, task.by_owner)
        return receipt

    def _keep(self, files: Mapping[str, BinaryIO]) -> dict[str, str]:
        return {path: self._blobs.add(files[path]) for path in sorted(files)}

    async def _store_and_queue(self, submission: SubmissionRow) -> str:
        if (stored := await self._store.add(submission)) == submission.attempt_id:
            self._queue.add(submission.job_id, submission)
        return stored

    async def attempt(self, token_id: str, run_id: str, attempt_id: str) -> Attempt:
        submission, run = await self._store.attempt(token_id, run_id, attempt_id)
        return Attempt(**submission.model_dump(include=set(Attempt.model_fields)), session_id=run.session_id)

    async def job(self, token_id: str, job_id: str, wait: float = 0) -> Job:
        await self._queue.wait(job_id, wait)
        submission, run, owner = await self._store.job(token_id, job_id)
        status, since = JobStatus(submission.status), submission.updated_at
        if status != JobStatus.QUEUED:
            return _job(submission, run, JobState(status, submission.grade, submission.error, since), owner == token_id)
        if running_since := self._queue.running_since(job_id):
            status, since = JobStatus.RUNNING, running_since
        return _job(submission, run, JobState(status, None, submission.error, since), owner == token_id)

    async def retry(self, token_id: str, job_id: str) -> Job:
        """Grades again the criteria of a failed job that could not be judged. Verdicts already given stand."""
        await self._store.job(token_id, job_id)
        if await self._store.reopen(job_id):
            self._queue.add(job_id)
        return await self.job(token_id, job_id)


def _check_turns(task: FrozenTask, token: TokenRow, upload: Upload) -> None:
    if not (turns := upload.meta.turns):
        return
    if not (task.by_owner or token.trusted):
        raise Forbidden("Only the bank's owner or a trusted token holds conversations. Leave meta.turns out.")
    if len(turns) > (scripted := task.frozen.question.turns) or scripted == 1:
        raise BadRequest(f"meta.turns has {len(turns)} entries, and the question has {scripted - 1} follow-ups.")
    if missing := {name for turn in turns for name in turn.files.values()} - upload.files.keys():
        raise BadRequest(f"meta.turns names the file {min(missing)!r}, which was not sent.")


def _duration_ms(task: FrozenTask, token: TokenRow, meta: SubmissionMeta, submitted_at: float) -> int:
    if meta.active_ms is not None and (task.by_owner or token.trusted):
        return max(1, meta.active_ms)
    return max(1, round((submitted_at - (task.row.started_at or task.run.created_at)) * 1000))


def _job(submission: SubmissionRow, run: RunRow, state: JobState, for_owner: bool) -> Job:
    return Job(
        job_id=submission.job_id,
        attempt_id=submission.attempt_id,
        session_id=run.session_id,
        run_id=run.run_id,
        question_id=submission.question_id,
        status=state.status,
        error=state.error,
        created_at=submission.created_at,
        updated_at=state.updated_at,
        result=visible_grade(state.grade, for_owner) if state.grade else None,
    )


def _receipt(submission: SubmissionRow, task: FrozenTask, *, replay: bool) -> Receipt:
    return Receipt(
        attempt_id=submission.attempt_id,
        job_id=submission.job_id,
        question_id=submission.question_id,
        session_id=task.run.session_id,
        run_id=submission.run_id,
        status=submission.status if replay else "grading",
        idempotent_replay=replay,
    )
