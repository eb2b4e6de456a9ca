"""Runs attempts on this machine, as asyncio tasks in a few long-lived worker processes."""

import asyncio
from collections.abc import Callable
from typing import Literal

from control_plane.attempt.sandbox import check_sandbox, choose_backend
from control_plane.attempt.sandbox.policy import Backend, SandboxPolicy
from control_plane.attempt.spec import AttemptSpec, Event, Outcome
from control_plane.executors.base import Permit
from control_plane.executors.worker_process import WorkerProcess


class LocalExecutor:
    remote = False

    def __init__(self, workers: int) -> None:
        self._limit = max(workers, 1)
        self._workers: list[WorkerProcess] = []

    def warm(self, agent: str, provider: str | None, parallelism: int) -> None:
        self._forget_dead_workers()
        while len(self._workers) < min(parallelism, self._limit):
            self._workers.append(WorkerProcess())
        for worker in self._workers[:parallelism]:
            worker.warm(agent, provider)

    async def run(
        self,
        spec: AttemptSpec,
        on_event: Callable[[Event], None],
        permit: Permit | None = None,
        receipt: Permit | None = None,
    ) -> Outcome:
        """`receipt` is for a caller that records events elsewhere: commands wait until it returns."""
        self._forget_dead_workers()
        if len(self._workers) < self._limit and all(worker.load for worker in self._workers):
            self._workers.append(WorkerProcess())
        return await min(self._workers, key=lambda worker: worker.load).run(spec, on_event, permit, receipt)

    async def choose_backend(self, wanted: Backend | Literal["auto"]) -> Backend:
        return await choose_backend(wanted)

    async def check_sandbox(self, policy: SandboxPolicy) -> None:
        await check_sandbox(policy)

    async def close(self) -> None:
        workers, self._workers = self._workers, []
        await asyncio.gather(*(worker.close() for worker in workers))

    def _forget_dead_workers(self) -> None:
        self._workers = [worker for worker in self._workers if worker.alive]
