"""A local worker process: runs attempts as asyncio tasks until its standard input closes."""

import asyncio
import gc
import logging
import os
import signal
import warnings
from collections.abc import Callable, Coroutine
from contextlib import aclosing
from functools import partial
from typing import Any

import uvloop

from assay_core.process import allow_more_files, work_in_batches
from control_plane.attempt.agents import load_agent
from control_plane.attempt.run import run_attempt
from control_plane.attempt.spec import AttemptSpec, Ending, Event, Outcome, PermitRequest, ReceiptRequest
from control_plane.executors.messages import MAX_LINE_BYTES, Order, Report

_GRACE_SECONDS = 2


class Worker:
    def __init__(self, reports: asyncio.WriteTransport) -> None:
        self._reports = reports
        self._unsent: list[bytes] = []
        self._tasks: dict[int, asyncio.Task[Any]] = {}
        self._requests: dict[int, list[PermitRequest]] = {}

    async def serve(self, orders: asyncio.StreamReader) -> None:
        while (line := await orders.readline()).endswith(b"\n"):
            self._obey(Order.model_validate_json(line))
        for task in self._tasks.values():
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=_GRACE_SECONDS)

    def _obey(self, order: Order) -> None:
        if order.start:
            self._start(order.run, self._attempt(order.run, order.start))
        elif order.warm:
            self._start(order.run, self._warm(*order.warm))
        elif order.permitted and (requests := self._requests.get(order.run)):
            requests.pop(0).set()
        elif order.cancel and order.run in self._tasks:
            self._tasks[order.run].cancel()

    def _start(self, run: int, work: Coroutine[Any, Any, Any]) -> None:
        self._tasks[run] = asyncio.create_task(work)
        self._tasks[run].add_done_callback(partial(self._finished, run))

    async def _attempt(self, run: int, spec: AttemptSpec) -> None:
        async with aclosing(run_attempt(spec)) as items:
            async for item in items:
                self._report(run, item)

    async def _warm(self, agent: str, provider: str | None) -> None:
        await load_agent(agent, provider)

    def _report(self, run: int, item: Event | PermitRequest | Outcome) -> None:
        if isinstance(item, PermitRequest):
            self._requests.setdefault(run, []).append(item)
            receipt = isinstance(item, ReceiptRequest)
            self._send(Report(run=run, asks_permit=not receipt, asks_receipt=receipt))
        elif isinstance(item, Outcome):
            self._send(Report(run=run, outcome=item))
        else:
            self._send(Report(run=run, event=item))

    def _finished(self, run: int, task: asyncio.Task[Any]) -> None:
        del self._tasks[run]
        self._requests.pop(run, None)
        if task.cancelled():
            self._send(Report(run=run))
        elif error := task.exception():
            reason = f"The worker failed with {type(error).__name__}."
            self._send(Report(run=run, outcome=Outcome(ending=Ending.FAULT, error=reason)))

    def _send(self, report: Report) -> None:
        """Reports of one pass of the event loop go out in one write."""
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(report.encode())

    def _flush(self) -> None:
        self._reports.write(b"".join(self._unsent))
        self._unsent.clear()


async def _serve(create: Callable[[asyncio.WriteTransport], Worker], orders_fd: int, reports_fd: int) -> None:
    loop = asyncio.get_running_loop()
    orders = asyncio.StreamReader(limit=MAX_LINE_BYTES)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(orders), os.fdopen(orders_fd, "rb"))
    reports, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(reports_fd, "wb"))
    await create(reports).serve(orders)
    # An ordinary exit would wait for a thread that is still importing. The group is this worker and its sandboxes.
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)


def main(create: Callable[[asyncio.WriteTransport], Worker] = Worker) -> None:
    # The channel moves off the standard streams, so that nothing a library prints can corrupt it.
    orders_fd, reports_fd = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # Libraries log requests and errors with keys in them. What matters reaches the transcript.
    logging.disable()
    warnings.simplefilter("ignore")
    # Each attempt in flight holds a connection and three pipes.
    allow_more_files()
    # A turn makes thousands of short-lived objects, which reference counts free without the collector.
    gc.set_threshold(20_000)
    work_in_batches()
    uvloop.run(_serve(create, orders_fd, reports_fd))


if __name__ == "__main__":
    main()
