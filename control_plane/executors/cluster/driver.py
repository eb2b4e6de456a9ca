"""The process that joins the cluster. To the control plane it is one worker, which passes its attempts on."""

import asyncio
import os
import sys
from contextlib import suppress
from functools import partial

from assay_core.errors import Unavailable
from control_plane.attempt.spec import AttemptSpec, Ending, Outcome
from control_plane.executors.messages import Order
from control_plane.executors.worker import Worker, main

_CLOSE_SECONDS = 5


class Driver(Worker):
    def __init__(self, address: str, workers: int | None, reports: asyncio.WriteTransport) -> None:
        # Ray reads its variables when it is imported.
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
        from control_plane.executors.cluster.fleet import Fleet
        from control_plane.executors.cluster.trip import Trip

        super().__init__(reports)
        self._fleet = Fleet(address, workers)
        self._trip = Trip

    async def serve(self, orders: asyncio.StreamReader) -> None:
        self._orphaned = orders.at_eof
        await super().serve(orders)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._fleet.close(), _CLOSE_SECONDS)

    def _obey(self, order: Order) -> None:
        if order.check:
            self._start(order.run, self._check(order))
        else:
            super()._obey(order)

    async def _attempt(self, run: int, spec: AttemptSpec) -> None:
        self._report(run, await self._trip(spec, partial(self._report, run)).make(self._fleet, self._orphaned))

    async def _warm(self, agent: str, provider: str | None) -> None:
        await self._fleet.warm(agent, provider)

    async def _check(self, order: Order) -> None:
        try:
            self._report(order.run, Outcome(ending=Ending.FINISHED, answer=await self._fleet.check(order)))
        except Unavailable as problem:
            self._report(order.run, Outcome(ending=Ending.FAULT, error=str(problem)))


if __name__ == "__main__":
    main(partial(Driver, sys.argv[1], int(sys.argv[2]) or None))
