"""Worker processes for verifiers. One that hangs or crashes costs the criterion that it was checking."""

import asyncio
from asyncio.subprocess import Process
from pathlib import Path

from assay_core import workers
from assay_core.question import Criterion, Reference
from bench_server.grading.verifiers.base import Submission, Verdict


class VerifierPool:
    """Holds as many processes as were ever needed at once; the caller bounds that."""

    def __init__(self, seconds_per_criterion: float, log: Path) -> None:
        self._seconds = seconds_per_criterion
        self._log = log
        self._idle: list[Process] = []

    async def check(self, submission: Submission, criteria: list[tuple[Criterion, Reference | None]]) -> list[Verdict]:
        verdicts: list[Verdict] = []
        while len(verdicts) < len(criteria):
            worker = await self._take()
            try:
                remaining = criteria[len(verdicts) :]
                workers.send(worker, submission, remaining)
                for _ in remaining:
                    verdicts.append(await workers.receive(worker))
            except asyncio.IncompleteReadError:
                verdicts.append(self._lost(await worker.wait()))
            except BaseException:
                await workers.end(worker)
                raise
            else:
                self._idle.append(worker)
        return verdicts

    async def _take(self) -> Process:
        # The one used last has its libraries imported already.
        while self._idle:
            if (worker := self._idle.pop()).returncode is None:
                return worker
        with self._log.open("ab") as log:
            return await workers.start("bench_server.grading.worker", self._seconds, log)

    def _lost(self, exit_code: int) -> Verdict:
        if exit_code == workers.TIMED_OUT:
            return Verdict(None, f"The verifier did not finish within {self._seconds:g} s.")
        return Verdict(None, f"The verifier's process died (exit code {exit_code}).")

    async def close(self) -> None:
        await asyncio.gather(*map(workers.end, self._idle))
        self._idle.clear()
