"""Runs campaigns under the server-wide cap and their own."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, Protocol

from sqlalchemy.exc import OperationalError
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from assay_core.errors import AssayError
from assay_core.models.endpoint import ModelEndpoint
from control_plane.bench_client import TokenRefused
from control_plane.campaigns.agent_phase import AgentPhase
from control_plane.campaigns.context import Context, Superseded
from control_plane.campaigns.grading_phase import GradingPhase
from control_plane.campaigns.meter import Pause
from control_plane.campaigns.models import Configuration
from control_plane.campaigns.size import useful_parallelism
from control_plane.campaigns.states import AttemptStatus, Cause
from control_plane.disk import disk_problem, release_reserve
from control_plane.executors.base import Executor
from control_plane.faults import own_fault
from control_plane.store.attempts import Pending
from control_plane.store.campaigns import CampaignStore

log = logging.getLogger(__name__)

STOPPED = "The control plane stopped before this campaign was done."
# Each holds a connection. The rest wait their turn with their outcome on disk.
MAX_AWAITING_GRADES = 128
_LANES_FOR_BATCHES, _BATCH_SECONDS = 16, 0.5


class Running(Protocol):
    """Work on a campaign: its attempts, or a regrade."""

    task: asyncio.Task[None]
    began: float
    dispatched: int

    def cancel(self) -> None: ...

    def interrupt(self) -> None: ...


class Scheduler:
    def __init__(self, campaigns: CampaignStore, executor: Executor, max_concurrency: int) -> None:
        self.campaigns = campaigns
        self.executor = executor
        self.max_concurrency = max_concurrency
        # First come, first served.
        self.slots = asyncio.Semaphore(max_concurrency)
        self._running: dict[str, Running] = {}

    @property
    def running(self) -> list[str]:
        return list(self._running)

    def warm(self, configuration: Configuration, model: ModelEndpoint) -> None:
        wanted = min(configuration.max_parallelism, self.max_concurrency)
        width = useful_parallelism(wanted, configuration.question_ids, configuration.banks, configuration.repeats)
        self.executor.warm(configuration.choice.kind, model.provider, width)

    def seconds_left(self, campaign_id: str, unfinished: int) -> float | None:
        """At the pace since it was last started or resumed."""
        running = self._running.get(campaign_id)
        if not running or (done := running.dispatched - unfinished) <= 0:
            return None
        return (time.monotonic() - running.began) * unfinished / done

    def run(self, context: Context) -> None:
        self.adopt(context.campaign.campaign_id, _RunningCampaign(self, context))

    def adopt(self, campaign_id: str, running: Running) -> None:
        self._running[campaign_id] = running

        def forget(_task: object) -> None:
            if self._running.get(campaign_id) is running:
                del self._running[campaign_id]

        running.task.add_done_callback(forget)

    def cancel(self, campaign_id: str) -> bool:
        """False if the campaign is not running here."""
        if running := self._running.get(campaign_id):
            running.cancel()
        return running is not None

    async def wait(self, campaign_id: str, seconds: float | None) -> None:
        if running := self._running.get(campaign_id):
            await asyncio.wait([running.task], timeout=seconds)

    async def close(self) -> None:
        """Stops every campaign where it stands, ready to be resumed."""
        campaigns = list(self._running.values())
        for running in campaigns:
            running.interrupt()
        await asyncio.gather(*(running.task for running in campaigns), return_exceptions=True)


class _RunningCampaign:
    """A campaign has one lane per attempt that it may run at once, and only a free lane asks for a slot.

    So a serial campaign waits for one slot at a time, and holds none that it cannot use.
    """

    def __init__(self, scheduler: Scheduler, context: Context) -> None:
        self._scheduler = scheduler
        self._context = context
        self._campaign_id = context.campaign.campaign_id
        self._width = min(context.campaign.configuration.max_parallelism, scheduler.max_concurrency)
        self._lanes: list[asyncio.Task[None]] = []
        self._waiting_lanes: set[asyncio.Task[Any]] = set()
        self._gradings: set[asyncio.Task[None]] = set()
        self._batch: asyncio.Task[Any] | None = None
        # What is submitted will be judged and paid for, so under a cap few submissions are out at once.
        capped = context.judges_are_capped
        self._grading_turns = asyncio.Semaphore(
            min(self._width, MAX_AWAITING_GRADES) if capped else MAX_AWAITING_GRADES
        )
        self._pause_reason: str | None = None
        self._cancelled = False
        self._interrupted = False
        self.began = time.monotonic()
        self.dispatched = 0
        self.task = asyncio.create_task(self._run())

    def cancel(self) -> None:
        self._cancelled = True
        _cancel_once(self._lanes)

    def interrupt(self) -> None:
        self._interrupted = True
        _cancel_once([*self._lanes, *self._gradings])

    def _pause(self, reason: str) -> None:
        """Starts no more attempts. Those under way are paid for, and go as far as they can."""
        # A full disk shows as all kinds of other errors.
        if full := disk_problem(self._context.home):
            release_reserve(self._context.home)
        self._pause_reason = self._pause_reason or (full or reason).replace(
            "resume ID", f"resume {self._campaign_id[:8]}"
        )
        _cancel_once(list(self._waiting_lanes))

    async def _run(self) -> None:
        try:
            self._dispatch(await self._context.attempts.unfinished(self._campaign_id))
            await asyncio.gather(*self._lanes, return_exceptions=True)
            await asyncio.gather(*self._gradings, return_exceptions=True)
        finally:
            await self._settle()

    # Should even the reserve not be enough, someone may yet make room. Else the next start settles it.
    @retry(retry=retry_if_exception_type(OperationalError), wait=wait_fixed(1), stop=stop_after_delay(30), reraise=True)
    async def _settle(self) -> None:
        reason = self._pause_reason
        await self._scheduler.campaigns.settle(self._campaign_id, reason or STOPPED, interrupted=not reason)

    def _dispatch(self, attempts: list[Pending]) -> None:
        if self._cancelled or self._interrupted:
            return
        to_run, self.dispatched = [], len(attempts)
        for attempt in attempts:
            if attempt.status != AttemptStatus.QUEUED and self._context.folder(attempt).outcome.exists():
                self._grade(attempt, GradingPhase(self._context, attempt).resume)
            else:
                to_run.append(attempt)
        queue = iter(to_run)
        self._lanes = [asyncio.create_task(self._lane(queue)) for _ in range(min(self._width, len(to_run)))]

    async def _lane(self, queue: Iterator[Pending]) -> None:
        for attempt in queue:
            if self._pause_reason:
                return
            phase = AgentPhase(self._context, self._scheduler.executor, attempt)
            async with self._slot(), self._accounting_for(attempt, phase):
                if outcome := await phase.run():
                    self._grade(attempt, partial(GradingPhase(self._context, attempt).run, outcome))

    @asynccontextmanager
    async def _slot(self) -> AsyncIterator[None]:
        lane = asyncio.current_task()
        assert lane
        self._waiting_lanes.add(lane)
        async with self._scheduler.slots:
            self._waiting_lanes.discard(lane)
            yield

    def _grade(self, attempt: Pending, phase: Callable[[], Coroutine[Any, Any, None]]) -> None:
        async def grade() -> None:
            async with self._accounting_for(attempt):
                await self._next_batch()
                async with self._grading_turns:
                    await phase()

        task = asyncio.create_task(grade())
        self._gradings.add(task)
        task.add_done_callback(self._gradings.discard)

    async def _next_batch(self) -> None:
        """A wide campaign submits in batches, since both servers take less CPU for work that comes back to back."""
        # Another server may count the wait as the agent's time.
        if len(self._lanes) >= _LANES_FOR_BATCHES and not self._context.campaign.benchmark_url:
            if not self._batch or self._batch.done():
                self._batch = asyncio.create_task(asyncio.wait(self._lanes, timeout=_BATCH_SECONDS))
            await asyncio.shield(self._batch)

    @asynccontextmanager
    async def _accounting_for(self, attempt: Pending, phase: AgentPhase | None = None) -> AsyncIterator[None]:
        """However a phase ends, its attempt is left in a true state, with what it spent."""

        async def leave(status: AttemptStatus, error: str | None = None) -> None:
            values = {"cause": Cause.INFRASTRUCTURE, "error": error}
            if self._cancelled:
                status, values = AttemptStatus.CANCELLED, {"cause": None, "error": None}
            with suppress(Superseded, OperationalError):
                await asyncio.shield(self._context.move(attempt, status, **values, **(phase.spend if phase else {})))

        try:
            yield
        except asyncio.CancelledError:
            await leave(AttemptStatus.INTERRUPTED)
            raise
        except Superseded:
            self._cancelled = True
            await leave(AttemptStatus.CANCELLED)
        except (Pause, TokenRefused, OSError) as error:
            self._pause(str(error))
            await leave(AttemptStatus.INTERRUPTED, self._pause_reason)
        except OperationalError as error:
            self._pause(f"The database cannot be written: {error.orig}.")
            await leave(AttemptStatus.INTERRUPTED, self._pause_reason)
        except AssayError as error:
            await leave(AttemptStatus.FAILED, str(error))
        except Exception as error:
            # A fault of ours would likely strike every attempt, after its agent has been paid for.
            log.exception("Attempt failed", extra={"campaign_id": self._campaign_id, "attempt_id": attempt.attempt_id})
            self._pause(own_fault(error))
            await leave(AttemptStatus.INTERRUPTED, repr(error))


def _cancel_once(tasks: list[asyncio.Task[None]]) -> None:
    # A second cancel would cut short the clean-up after the first.
    for task in tasks:
        if not task.cancelling():
            task.cancel()
