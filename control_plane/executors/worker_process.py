"""The control plane's end of one worker process."""

import asyncio
import itertools
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from assay_core.models.text import clean_text
from control_plane.attempt.spec import AttemptSpec, Ending, Event, Outcome
from control_plane.executors.base import Permit
from control_plane.executors.messages import MAX_LINE_BYTES, Order, Report

# The SDKs and ADK would take keys, headers, URLs and telemetry targets from these.
_WITHHELD = ("OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "ADK_", "OTEL_", "MAT_BENCH_")
_PATIENCE_SECONDS = 10
_STDERR_BYTES = 4000


@dataclass
class _Run:
    spec: AttemptSpec | None
    on_event: Callable[[Event], None]
    permit: Permit | None
    receipt: Permit | None
    # Set when the caller need wait no longer: the run is over, or one of its callbacks raised.
    decided: asyncio.Future[Outcome]
    over: asyncio.Event = field(default_factory=asyncio.Event)
    asking: set[asyncio.Task[None]] = field(default_factory=set)

    def receive(self, event: Event) -> None:
        with self._raising_to_caller():
            self.on_event(event)

    def ask(self, leave: Permit | None, grant: Callable[[], None]) -> None:
        async def answer() -> None:
            with self._raising_to_caller():
                if leave:
                    await leave()
                if not self.decided.done():
                    grant()

        self.asking.add(task := asyncio.create_task(answer()))
        task.add_done_callback(self.asking.discard)

    @contextmanager
    def _raising_to_caller(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - raised to this run's caller, and harms no other run
            if not self.decided.done():
                self.decided.set_exception(error)

    def finish(self, outcome: Outcome) -> None:
        if not self.decided.done():
            self.decided.set_result(outcome)
        for task in self.asking:
            task.cancel()
        self.over.set()

    def lost(self, reason: str) -> Outcome:
        secret = self.spec.model.api_key if self.spec and self.spec.model else None
        return Outcome(ending=Ending.WORKER_LOST, error=clean_text(reason, secret))


class WorkerProcess:
    def __init__(
        self, module: Sequence[str] = ("control_plane.executors.worker",), patience: float = _PATIENCE_SECONDS
    ) -> None:
        """`module` comes with its arguments. The process is killed if it takes `patience` seconds to stop a run."""
        self.alive = True
        self._module = module
        self._patience = patience
        self._runs: dict[int, _Run] = {}
        self._numbers = itertools.count(1)
        self._process: Process | None = None
        self._early_orders: list[bytes] = []
        self._life = asyncio.create_task(self._live())

    @property
    def load(self) -> int:
        return len(self._runs)

    def warm(self, agent: str, provider: str | None) -> None:
        self._send(Order(run=next(self._numbers), warm=(agent, provider)))

    async def run(
        self, spec: AttemptSpec, on_event: Callable[[Event], None], permit: Permit | None, receipt: Permit | None = None
    ) -> Outcome:
        return await self.carry_out(Order(start=spec), on_event, permit, receipt)

    async def carry_out(
        self,
        order: Order,
        on_event: Callable[[Event], None],
        permit: Permit | None = None,
        receipt: Permit | None = None,
    ) -> Outcome:
        number = order.run = next(self._numbers)
        self._send(order)
        run = self._runs[number] = _Run(
            order.start, on_event, permit, receipt, asyncio.get_running_loop().create_future()
        )
        try:
            return await run.decided
        finally:
            if not run.over.is_set():
                self._send(Order(run=number, cancel=True))
                await self._wait_or_kill(run.over)

    async def close(self) -> None:
        self.alive = False
        self._close_input()
        closed = asyncio.Event()
        self._life.add_done_callback(lambda _: closed.set())
        await self._wait_or_kill(closed)

    async def _wait_or_kill(self, event: asyncio.Event) -> None:
        """Waits through further cancellations, since the caller counts on the processes being gone."""
        timer = asyncio.get_running_loop().call_later(self._patience, self._kill)
        cancellation = None
        while not event.is_set():
            try:
                await event.wait()
            except asyncio.CancelledError as error:
                cancellation = error
        timer.cancel()
        if cancellation:
            raise cancellation

    def _send(self, order: Order) -> None:
        if self._process is None:
            self._early_orders.append(order.encode())
        elif self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(order.encode())

    def _close_input(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()

    def _kill(self) -> None:
        """The worker's process group also holds any sandbox that is still being set up."""
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    async def _live(self) -> None:
        reason = "The worker process was stopped."
        try:
            reason = await self._serve(await _spawn(self._module))
        except (OSError, ValueError) as error:
            reason = f"The worker process failed: {error}"
        finally:
            self.alive = False
            self._kill()
            for run in self._runs.values():
                run.finish(run.lost(reason))
            self._runs.clear()

    async def _serve(self, process: Process) -> str:
        assert process.stdin and process.stdout and process.stderr
        self._process = process
        process.stdin.write(b"".join(self._early_orders))
        self._early_orders.clear()
        if not self.alive:
            self._close_input()
        last_words = asyncio.create_task(_last_line(process.stderr))
        while (line := await process.stdout.readline()).endswith(b"\n"):
            self._receive(Report.model_validate_json(line))
        self.alive = False
        self._kill()
        return f"The worker process ended with code {await process.wait()}. {await last_words}".strip()

    def _receive(self, report: Report) -> None:
        if (run := self._runs.get(report.run)) is None:
            return
        if report.event:
            run.receive(report.event)
        elif report.asks_receipt and not run.receipt:
            if not run.decided.done():
                self._send(Order(run=report.run, permitted=True))
        elif report.asks_permit or report.asks_receipt:
            leave = run.permit if report.asks_permit else run.receipt
            run.ask(leave, lambda: self._send(Order(run=report.run, permitted=True)))
        else:
            del self._runs[report.run]
            run.finish(report.outcome or run.lost("The attempt was stopped."))


async def _spawn(module: Sequence[str]) -> Process:
    return await asyncio.create_subprocess_exec(
        # -P keeps the files of the current directory from shadowing libraries.
        *(sys.executable, "-P", "-m", *module),
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        env={name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)},
        limit=MAX_LINE_BYTES,
        start_new_session=True,
    )


async def _last_line(stream: asyncio.StreamReader) -> str:
    tail = b""
    while chunk := await stream.read(_STDERR_BYTES):
        tail = (tail + chunk)[-_STDERR_BYTES:]
    return tail.decode(errors="replace").strip().rpartition("\n")[2]
