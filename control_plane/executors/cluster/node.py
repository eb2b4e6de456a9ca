"""The Ray actor on each node: it keeps copies of attempts' folders, and runs them with the local executor."""

import asyncio
import hashlib
import os
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from filelock import FileLock

import assay_core
import control_plane
from assay_core.errors import Unavailable
from control_plane.attempt.spec import AttemptSpec, Ending, Outcome
from control_plane.executors.cluster.homecoming import AGENT_FOLDERS, RETURN_BYTES, WORKSPACE, discard
from control_plane.executors.cluster.parcels import Batch, Piece, Unpacker, pack
from control_plane.executors.local import LocalExecutor
from control_plane.executors.messages import Order, Report

_PREFIX = "assay-node-"


def code_hash() -> str:
    """Of the code that runs attempts. A node with other code would give scores that cannot be compared."""
    ours = Path(control_plane.__file__).parent
    folders = (ours / "attempt", ours / "executors", Path(assay_core.__file__).parent / "models")
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()


@dataclass
class _Guest:
    root: Path
    unpacker: Unpacker
    reports: asyncio.Queue[Report] = field(default_factory=asyncio.Queue)
    requests: deque[asyncio.Event] = field(default_factory=deque)
    task: asyncio.Task[Outcome] | None = None
    artifacts: list[str] = field(default_factory=list)
    leaving: Iterator[Batch] | None = None

    async def ask(self, report: Report) -> None:
        self.requests.append(granted := asyncio.Event())
        self.reports.put_nowait(report)
        await granted.wait()

    def ended(self, task: asyncio.Task[Outcome]) -> None:
        outcome = None
        if not task.cancelled():
            error = task.exception()
            fault = Outcome(ending=Ending.FAULT, error=f"The node failed with {type(error).__name__}.")
            outcome = fault if error else task.result()
            self.artifacts = [f"{WORKSPACE}/{path}" for path in outcome.artifacts]
        self.reports.put_nowait(Report(outcome=outcome))


class Node:
    """It only answers calls. Once the driver has given it up, nothing that it does can reach the control plane."""

    def __init__(self, workers: int) -> None:
        self._executor = LocalExecutor(workers)
        self._guests: dict[str, _Guest] = {}
        self._agents: dict[str, Unpacker] = {}
        _sweep()
        self._scratch = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._lock = FileLock(self._scratch / "lock")
        self._lock.acquire()
        (self._scratch / "attempts").mkdir()

    async def code(self) -> str:
        return code_hash()

    async def warm(self, agent: str, provider: str | None) -> None:
        self._executor.warm(agent, provider, 1)

    async def check(self, order: Order) -> Outcome:
        assert order.check
        try:
            if isinstance(order.check, str):
                return Outcome(ending=Ending.FINISHED, answer=await self._executor.choose_backend(order.check))
            await self._executor.check_sandbox(order.check)
        except Unavailable as problem:
            return Outcome(ending=Ending.FAULT, error=str(problem))
        return Outcome(ending=Ending.FINISHED, answer=order.check.backend)

    async def put(self, run: str, pieces: list[Piece]) -> None:
        if run not in self._guests:
            root = self._scratch / "attempts" / run
            self._guests[run] = _Guest(root, Unpacker(root, AGENT_FOLDERS))
        await asyncio.to_thread(self._guests[run].unpacker.add, pieces)

    async def put_agent(self, copy: str, name: str, pieces: list[Piece]) -> Path:
        root = self._scratch / "agents" / copy
        if copy not in self._agents:
            self._agents[copy] = Unpacker(root, [name])
        await asyncio.to_thread(self._agents[copy].add, pieces)
        return root / name

    async def start(self, run: str, spec: AttemptSpec, api_key: str | None, variables: dict[str, str]) -> None:
        guest = self._guests[run]
        model = spec.model and spec.model.model_copy(update={"api_key": api_key})
        guest.task = asyncio.create_task(
            self._executor.run(
                spec.model_copy(update={"folder": guest.root, "model": model, "agent_variables": variables}),
                lambda event: guest.reports.put_nowait(Report(event=event)),
                permit=partial(guest.ask, Report(asks_permit=True)),
                receipt=partial(guest.ask, Report(asks_receipt=True)),
            )
        )
        guest.task.add_done_callback(guest.ended)

    async def reports(self, run: str) -> list[Report]:
        """Waits for at least one."""
        queue = self._guests[run].reports
        return [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]

    async def grant(self, run: str) -> None:
        if (guest := self._guests.get(run)) and guest.requests:
            guest.requests.popleft().set()

    async def stop(self, run: str) -> None:
        if (guest := self._guests.get(run)) and guest.task and not guest.task.cancelling():
            guest.task.cancel()

    async def take(self, run: str, tops: tuple[str, ...]) -> Batch:
        guest = self._guests[run]
        guest.leaving = guest.leaving or pack(guest.root, tops, guest.artifacts, RETURN_BYTES)
        return await asyncio.to_thread(guest.leaving.__next__)

    async def forget(self, run: str) -> None:
        await self.stop(run)
        if guest := self._guests.pop(run, None):
            if guest.task:
                await asyncio.wait([guest.task])
            await asyncio.to_thread(discard, guest.root)

    async def close(self) -> None:
        await self._executor.close()
        await asyncio.to_thread(discard, self._scratch)


def _sweep() -> None:
    """Removes what killed actors left. A living one holds its lock, from before it makes `attempts`."""
    for attempts in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/attempts"):
        scratch = attempts.parent
        with suppress(OSError):
            if not scratch.is_symlink() and scratch.stat().st_uid == os.geteuid():
                with FileLock(scratch / "lock", blocking=False):
                    discard(scratch)
