"""Worker processes for verifiers. One that hangs or crashes costs the criterion that it was checking."""

import asyncio
import os
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path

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
            assert worker.stdin and worker.stdout
            try:
                remaining = criteria[len(verdicts) :]
                worker.stdin.write(pickle.dumps((submission, remaining)))
                for _ in remaining:
                    size = int.from_bytes(await worker.stdout.readexactly(4))
                    verdicts.append(pickle.loads(await worker.stdout.readexactly(size)))
            except asyncio.IncompleteReadError:
                verdicts.append(self._lost(await worker.wait()))
            except BaseException:
                await _end(worker)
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
            return await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "bench_server.grading.worker", str(self._seconds)),
                stdin=PIPE,
                stdout=PIPE,
                stderr=log,
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
                start_new_session=True,
            )

    def _lost(self, exit_code: int) -> Verdict:
        if exit_code == -signal.SIGALRM:
            return Verdict(None, f"The verifier did not finish within {self._seconds:g} s.")
        return Verdict(None, f"The verifier's process died (exit code {exit_code}).")

    async def close(self) -> None:
        await asyncio.gather(*map(_end, self._idle))
        self._idle.clear()


async def _end(worker: Process) -> None:
    with suppress(ProcessLookupError):
        worker.kill()
    await worker.wait()
