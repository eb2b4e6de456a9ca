"""Grading jobs. The database is the queue's memory, so a restart finishes whatever was open."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from weakref import WeakValueDictionary

from tenacity import AsyncRetrying, wait_exponential

from assay_core.retrying import with_retries
from bench_server.grading.grader import Grader
from bench_server.store.runs import RunStore
from bench_server.store.submissions import JobState, SubmissionStore
from bench_server.store.tables import SubmissionRow

log = logging.getLogger(__name__)


class GradingQueue:
    def __init__(self, store: SubmissionStore, runs: RunStore, grader: Grader) -> None:
        self._store = store
        self._runs = runs
        self._grader = grader
        self._waiting: asyncio.Queue[str] = asyncio.Queue()
        # Judges take minutes, so their jobs move to a line with workers of its own.
        self._waiting_for_jury: asyncio.Queue[str] = asyncio.Queue()
        self._finished: dict[str, asyncio.Future[JobState]] = {}
        # While its request waits for the grade, a submission need not be read back.
        self._at_hand: WeakValueDictionary[str, SubmissionRow] = WeakValueDictionary()
        self._running_since: dict[str, float] = {}

    @asynccontextmanager
    async def working(self, workers: int) -> AsyncIterator[None]:
        for job_id in await self._store.open_jobs():
            self.add(job_id)
        lines = [self._waiting, self._waiting_for_jury]
        tasks = [asyncio.create_task(self._work(line)) for line in lines for _ in range(workers)]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def add(self, job_id: str, row: SubmissionRow | None = None) -> None:
        if row:
            self._at_hand[job_id] = row
        self._finished[job_id] = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait(job_id)

    def running_since(self, job_id: str) -> float | None:
        return self._running_since.get(job_id)

    async def wait(self, job_id: str, seconds: float) -> JobState | None:
        """How the job ended, if it did so during the wait. It is stored by then."""
        if seconds and (finished := self._finished.get(job_id)):
            await asyncio.wait([finished], timeout=seconds)
            return finished.result() if finished.done() else None
        return None

    async def _work(self, line: asyncio.Queue[str]) -> None:
        while True:
            job_id = await line.get()
            if ending := await self._grade(job_id, with_jury=line is self._waiting_for_jury):
                await with_retries(partial(self._store.finish, job_id, ending), _until_stored)
                self._running_since.pop(job_id, None)
                self._finished.pop(job_id).set_result(ending)
            else:
                self._waiting_for_jury.put_nowait(job_id)

    async def _grade(self, job_id: str, *, with_jury: bool) -> JobState | None:
        """None if the job is in the wrong line."""
        earlier = None
        try:
            row = self._at_hand.pop(job_id, None) or await self._store.to_grade(job_id)
            task = await self._runs.task(None, row.run_id, row.question_id)
            earlier = row.grade
            if not with_jury and self._grader.calls_judges(task.frozen, row.meta, row.files, earlier):
                return None
            grade = await self._grader.grade(
                task.frozen,
                row.meta,
                row.files,
                row.duration_ms,
                model_name=task.run.model_name,
                earlier=earlier,
                on_start=lambda: self._running_since.setdefault(job_id, time.time()),
            )
        except Exception as error:
            log.exception("Grading job %s failed", job_id)
            return JobState.ended(
                earlier, f"The grader failed with {type(error).__name__}. The server's log has the details."
            )
        unjudged = [result for result in grade.criteria_results.values() if result.passed is None]
        return JobState.ended(grade, " ".join(f"{result.criterion_id}: {result.reason}" for result in unjudged))


def _until_stored() -> AsyncRetrying:
    """A grade may have cost judge calls, so it waits for a full disk to be cleared."""
    return AsyncRetrying(
        wait=wait_exponential(max=30), after=lambda state: log.error("Cannot store a grade: %s", state.outcome)
    )
