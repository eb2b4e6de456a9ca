"""One attempt's trip to a node and back."""

import asyncio
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from ray.exceptions import RayError, RayTaskError

from assay_core.errors import Unavailable
from assay_core.models.text import clean_text
from control_plane.attempt.spec import AttemptSpec, Ending, Event, Outcome, PermitRequest, ReceiptRequest
from control_plane.executors.cluster.executor import STOP_SECONDS
from control_plane.executors.cluster.fleet import Fleet, Station, last_line
from control_plane.executors.cluster.homecoming import AGENT_FOLDERS, Homecoming
from control_plane.executors.cluster.parcels import pack


class Trip:
    def __init__(self, spec: AttemptSpec, emit: Callable[[Event | PermitRequest], None]) -> None:
        self._spec = spec
        self._emit = emit
        self._key = spec.model.api_key if spec.model else None
        # New for each try, so that no answer about one can be taken for another's.
        self._run = uuid4().hex
        self._stopping = asyncio.Event()
        self._errands: list[asyncio.Task[None]] = []

    async def make(self, fleet: Fleet, orphaned: Callable[[], bool]) -> Outcome:
        try:
            station = await fleet.place(self._spec)
        except Unavailable as problem:
            return self._ended(Ending.WORKER_LOST, str(problem))
        visit = asyncio.create_task(self._visit(station))
        try:
            await asyncio.wait([visit])
            return visit.result() or self._ended(Ending.WORKER_LOST, "The attempt was stopped.")
        except asyncio.CancelledError:
            # The files still come home for a resume, unless the next control plane may own the folder by then.
            if not orphaned():
                self._stopping.set()
                await asyncio.wait([visit], timeout=STOP_SECONDS)
            raise
        finally:
            for task in (visit, *self._errands):
                task.cancel()
            station.load -= 1
            station.actor.forget.remote(self._run)

    async def _visit(self, station: Station) -> Outcome | None:
        try:
            homecoming = await asyncio.to_thread(Homecoming, self._spec)
            spec = await self._send_files(station)
            if self._stopping.is_set():
                return None
            homecoming.leave()
            # Ray may write a large argument to disk, so secrets go as small ones of their own.
            await station.actor.start.remote(self._run, spec, self._key, self._spec.agent_variables)
            self._call_when(self._stopping, station, "stop")
            outcome = await self._relay(station)
            tops, last = await asyncio.to_thread(homecoming.expect, outcome), False
            while not last:
                batch = await station.actor.take.remote(self._run, tops)
                await asyncio.to_thread(homecoming.add, batch)
                last = batch.last
        except (RayTaskError, OSError, ValueError) as error:
            reason = f"The attempt's files could not travel to or from the node {station.name}: {last_line(error)}"
            return self._ended(Ending.FAULT, reason)
        except RayError as error:
            station.give_up()
            return self._ended(Ending.WORKER_LOST, f"The node {station.name} was lost. {last_line(error)}")
        return outcome

    async def _send_files(self, station: Station) -> AttemptSpec:
        """Returns the spec as the node needs it, without its secrets."""
        spec, batches, last = self._spec, pack(self._spec.folder, AGENT_FOLDERS), False
        while not (last or self._stopping.is_set()):
            batch = await asyncio.to_thread(batches.__next__)
            if (last := batch.last) and not batch.whole:
                raise OSError(f"Not all of {spec.folder} can be read.")
            await station.actor.put.remote(self._run, batch.pieces)
        changes: dict[str, Any] = {"model": spec.model and spec.model.model_copy(update={"api_key": None})}
        changes["agent_variables"] = {}
        if spec.agent_folder:
            changes["agent_folder"] = await station.copy_of(spec.agent_folder)
        return spec.model_copy(update=changes)

    async def _relay(self, station: Station) -> Outcome | None:
        while True:
            for report in await station.actor.reports.remote(self._run):
                if report.event:
                    self._emit(report.event)
                elif report.asks_permit or report.asks_receipt:
                    self._emit(request := PermitRequest() if report.asks_permit else ReceiptRequest())
                    self._call_when(request, station, "grant")
                else:
                    outcome: Outcome | None = report.outcome
                    return outcome

    def _call_when(self, event: asyncio.Event, station: Station, method: str) -> None:
        async def call() -> None:
            await event.wait()
            try:
                await getattr(station.actor, method).remote(self._run)
            except RayError:
                # Else the attempt would wait for good. A second call might grant what was not permitted.
                station.give_up()

        self._errands.append(asyncio.create_task(call()))

    def _ended(self, ending: Ending, reason: str) -> Outcome:
        return Outcome(ending=ending, error=clean_text(reason, self._key))
