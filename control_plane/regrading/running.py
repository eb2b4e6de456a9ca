"""One regrade of one campaign. The new grades are gathered first, and replace the old ones in one transaction."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence

from assay_core.errors import AssayError
from control_plane.bench_client import TokenRefused
from control_plane.campaigns.context import Context
from control_plane.campaigns.grading_phase import Stuck, is_scored
from control_plane.campaigns.meter import Pause
from control_plane.faults import own_fault
from control_plane.regrading.grades import NewGrade
from control_plane.regrading.models import Regrade
from control_plane.regrading.regrader import Regrader, Step
from control_plane.store.regrades import INTERRUPTED, RegradeStore
from control_plane.store.tables import AttemptRow

log = logging.getLogger(__name__)

_AT_ONCE = 8


class RunningRegrade:
    def __init__(
        self,
        context: Context,
        store: RegradeStore,
        regrade: Regrade,
        attempts: Sequence[AttemptRow],
        judges: list[str] | None,
    ) -> None:
        self._context = context
        self._store = store
        self._regrade = regrade
        self._judges = judges
        self._regrader = Regrader(context, store)
        self._grades: dict[str, NewGrade] = {}
        self._faults: list[str] = []
        self._stopped: str | None = None
        self.began = time.monotonic()
        self.dispatched = 0
        self._work = asyncio.create_task(self._gather(attempts))
        self.task = asyncio.create_task(self._run())

    def cancel(self) -> None:
        """What is before the judges is paid for, and is waited for."""
        self._stopped = self._stopped or "It was cancelled."

    def interrupt(self) -> None:
        self._work.cancel()

    async def _run(self) -> None:
        await asyncio.wait([self._work])
        if self._work.cancelled():
            self._stopped = INTERRUPTED
        elif isinstance(error := self._work.exception(), AssayError | Pause | Stuck):
            self._stopped = str(error)
        elif error:
            log.error("A regrade failed", exc_info=error)
            self._stopped = own_fault(error)
        regrade, campaign_id = self._regrade, self._context.campaign.campaign_id
        regrade.needs_new_run, regrade.faults = self._regrader.needs_new_run, len(self._faults)
        error_text = self._stopped or next(iter(self._faults), None)
        regrade.error = error_text and error_text.replace("resume ID", f"regrade {campaign_id[:8]}")
        takes_effect = not self._stopped and not regrade.ask_judges_only
        await self._store.finish(campaign_id, regrade, self._grades if takes_effect else None, self._judges)

    async def _gather(self, attempts: Sequence[AttemptRow]) -> None:
        steps = iter(await self._regrader.plan(attempts, self._judges, verify=False))
        configuration = self._context.campaign.configuration
        width = _AT_ONCE if configuration.max_cost_usd is None else min(_AT_ONCE, configuration.max_parallelism)
        for ending in await asyncio.gather(*(self._lane(steps) for _ in range(width)), return_exceptions=True):
            if isinstance(ending, BaseException):
                raise ending

    async def _lane(self, steps: Iterator[Step]) -> None:
        for step in steps:
            if self._stopped:
                return
            try:
                await self._take(step)
            except (Pause, TokenRefused) as error:
                self._stopped = str(error)
            except (AssayError, Stuck) as fault:
                self._faults.append(f"{step.row.question_id}: {fault}")

    async def _take(self, step: Step) -> None:
        meter = self._context.meter
        meter.check_disk()
        if step.judge_calls or not step.foreseen:
            meter.check_cap()
        job = await self._regrader.grade(step)
        if job.result and job.result.judge_usage:
            meter.charge(await self._store.charge(step.row.attempt_id, job.job_id, meter.bill(job.result)))
        if not is_scored(job.result):
            raise AssayError(job.error or "The grader gave no score.")
        self._grades[step.row.attempt_id] = self._regrader.new_grade(step, job)
