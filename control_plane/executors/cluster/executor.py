"""Runs attempts on a Ray cluster, through a driver process.

Ray takes over a driver's signals, and ends it when the head is lost, so the control plane never imports Ray.
"""

from collections.abc import Callable
from typing import Literal, cast

from assay_core.errors import Unavailable
from assay_core.extras import require
from control_plane.attempt.sandbox.policy import Backend, SandboxPolicy
from control_plane.attempt.spec import AttemptSpec, Ending, Event, Outcome
from control_plane.executors.base import Permit
from control_plane.executors.messages import Order
from control_plane.executors.worker_process import WorkerProcess

# How long a cancelled attempt has to stop and to send its files home.
STOP_SECONDS = 45


class RayExecutor:
    remote = True

    def __init__(self, address: str, workers_per_node: int | None = None) -> None:
        self._command = ("control_plane.executors.cluster.driver", address, str(workers_per_node or 0))
        self._process: WorkerProcess | None = None

    def warm(self, agent: str, provider: str | None, parallelism: int) -> None:
        self._driver().warm(agent, provider)

    async def run(self, spec: AttemptSpec, on_event: Callable[[Event], None], permit: Permit | None = None) -> Outcome:
        return await self._driver().run(spec, on_event, permit)

    async def choose_backend(self, wanted: Backend | Literal["auto"]) -> Backend:
        return await self._check(Order(check=wanted))

    async def check_sandbox(self, policy: SandboxPolicy) -> None:
        await self._check(Order(check=policy))

    async def close(self) -> None:
        if self._process:
            await self._process.close()

    async def _check(self, order: Order) -> Backend:
        outcome = await self._driver().carry_out(order, lambda _: None)
        if outcome.ending != Ending.FINISHED:
            raise Unavailable(outcome.error)
        return cast(Backend, outcome.answer)

    def _driver(self) -> WorkerProcess:
        """Started at first use, so that commands that only read need no cluster."""
        if not (self._process and self._process.alive):
            require("ray", "ray")
            self._process = WorkerProcess(self._command, patience=STOP_SECONDS + 15)
        return self._process
