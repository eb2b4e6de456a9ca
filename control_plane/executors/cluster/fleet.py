"""The driver's view of the cluster: an actor on each node that has a CPU, and which of them gets an attempt."""

import asyncio
import logging
import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from assay_core.errors import Unavailable
from control_plane.attempt.agents import PROBE
from control_plane.attempt.spec import AttemptSpec, Ending, Outcome
from control_plane.executors.cluster.node import Node, code_hash
from control_plane.executors.cluster.parcels import pack, stamps
from control_plane.executors.messages import Order

_REFRESH_SECONDS = 2
_START_SECONDS = 120
# How long an attempt waits for a node before that counts as a try.
_VACANCY_SECONDS = 120
_RECHECK_SECONDS = 60
_MAX_WORKERS = 8
# Each attempt keeps one call open.
_MAX_CALLS = 10_000


class Station:
    """One node's actor."""

    def __init__(self, node: dict[str, Any], workers: int | None, code: str) -> None:
        self.name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
        self.workers = workers or min(max(int(node["Resources"]["CPU"]), 1), _MAX_WORKERS)
        self.load = 0
        self.lost = False
        here = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        options = {"num_cpus": 0, "max_concurrency": _MAX_CALLS, "scheduling_strategy": here}
        self.actor: Any = ray.remote(Node).options(**options).remote(self.workers)
        # Why the node cannot be used, if it cannot.
        self.problem = asyncio.create_task(self._greet(code))
        self._checks: dict[bytes, asyncio.Task[Outcome]] = {}
        self._agents: dict[int, asyncio.Task[Path]] = {}

    def give_up(self) -> None:
        if not self.lost:
            self.lost = True
            ray.kill(self.actor)

    def check(self, order: Order, *, again: bool = False) -> asyncio.Task[Outcome]:
        key = Order(check=order.check).encode()
        if again or key not in self._checks:
            self._checks[key] = asyncio.create_task(self._check(order))
            self._checks[key].add_done_callback(partial(self._expire_failure, key))
        return self._checks[key]

    def _expire_failure(self, key: bytes, check: asyncio.Task[Outcome]) -> None:
        """The node may be mended."""
        if not check.cancelled() and check.result().ending != Ending.FINISHED:
            asyncio.get_running_loop().call_later(_RECHECK_SECONDS, self._checks.pop, key, None)

    async def copy_of(self, agent_folder: Path) -> Path:
        """Where the folder lies on the node. It is sent once, and again when it has changed."""
        source = agent_folder.resolve(strict=True)
        key = hash((source, *(await asyncio.to_thread(stamps, source.parent, [source.name])).items()))
        if key not in self._agents:
            self._agents[key] = asyncio.create_task(self._send_agent(source))
        try:
            return await asyncio.shield(self._agents[key])
        except (OSError, RayError):
            self._agents.pop(key, None)
            raise

    async def _send_agent(self, source: Path) -> Path:
        copy, batches = uuid4().hex, pack(source.parent, [source.name])
        while True:
            batch = await asyncio.to_thread(batches.__next__)
            place: Path = await self.actor.put_agent.remote(copy, source.name, batch.pieces)
            if batch.last:
                return place

    async def _greet(self, code: str) -> str | None:
        try:
            async with asyncio.timeout(_START_SECONDS):
                theirs = await self.actor.code.remote()
        except (RayError, TimeoutError) as error:
            self.give_up()
            return f"Assay does not start there. Is it installed beside Ray? {last_line(error)}"
        return None if theirs == code else "It has another version of Assay. Install the same one on every machine."

    async def _check(self, order: Order) -> Outcome:
        if problem := await self.problem:
            return Outcome(ending=Ending.FAULT, error=problem)
        if not order.check:
            return Outcome(ending=Ending.FINISHED)
        try:
            outcome: Outcome = await self.actor.check.remote(order)
        except RayError as error:
            self.give_up()
            return Outcome(ending=Ending.WORKER_LOST, error=last_line(error))
        return outcome


class Fleet:
    def __init__(self, address: str, workers: int | None) -> None:
        self._address = address
        self._workers = workers
        self._code = code_hash()
        self._stations: dict[str, Station] = {}
        self._refreshing = asyncio.Lock()
        self._refreshed = -float("inf")

    async def warm(self, agent: str, provider: str | None) -> None:
        with suppress(Unavailable):
            for station in await self._current():
                station.actor.warm.remote(agent, provider)

    async def check(self, order: Order) -> str:
        """The back end that works on every node."""
        stations = await self._current(fresh=True)
        outcomes = await asyncio.gather(*(asyncio.shield(one.check(order, again=True)) for one in stations))
        backends = {}
        for station, outcome in zip(stations, outcomes, strict=True):
            if outcome.ending == Ending.FAULT:
                raise Unavailable(f"On the node {station.name}: {outcome.error}")
            if outcome.ending == Ending.FINISHED:
                backends[outcome.answer] = station.name
        if not backends:
            raise Unavailable(f"No node of the Ray cluster at {self._address} answers.")
        if len(backends) > 1:
            found = " and ".join(f"{backend} on {name}" for backend, name in backends.items())
            raise Unavailable(f"The nodes' sandboxes differ: {found}. Install bubblewrap, or set sandbox.backend.")
        return next(iter(backends))

    async def place(self, spec: AttemptSpec) -> Station:
        """The least busy node whose sandbox works. The caller takes one from its `load` when it is done."""
        # A model check runs no command, and a person waits for it.
        probe = spec.agent == PROBE
        deadline = time.monotonic() + (0 if probe or spec.chat else _VACANCY_SECONDS)
        while True:
            try:
                return await self._least_busy(Order(check=None if probe else spec.sandbox))
            except Unavailable:
                if time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(_REFRESH_SECONDS)

    async def close(self) -> None:
        await asyncio.gather(*(one.actor.close.remote() for one in self._stations.values()), return_exceptions=True)

    async def _least_busy(self, order: Order) -> Station:
        candidates, problem = await self._current(), ""
        while candidates:
            station = min(candidates, key=lambda one: one.load / one.workers)
            candidates.remove(station)
            # Counted during the check, so that a burst of attempts does not all go to the node that answers first.
            station.load += 1
            try:
                outcome = await asyncio.shield(station.check(order))
            finally:
                station.load -= 1
            if outcome.ending == Ending.FINISHED and not station.lost:
                station.load += 1
                return station
            problem = f"On {station.name}: {outcome.error or 'It was lost.'}"
        raise Unavailable(f"No node can run the attempt. {problem}")

    async def _current(self, *, fresh: bool = False) -> list[Station]:
        async with self._refreshing:
            if fresh or time.monotonic() - self._refreshed > _REFRESH_SECONDS:
                nodes = await asyncio.to_thread(self._nodes)
                for node_id, station in list(self._stations.items()):
                    if station.lost or node_id not in nodes:
                        self._stations.pop(node_id).give_up()
                for node_id in nodes.keys() - self._stations.keys():
                    self._stations[node_id] = Station(nodes[node_id], self._workers, self._code)
                self._refreshed = time.monotonic()
        if not self._stations:
            raise Unavailable(f"The Ray cluster at {self._address} has no node with a CPU.")
        return list(self._stations.values())

    def _nodes(self) -> dict[str, dict[str, Any]]:
        if not ray.is_initialized():
            self._connect()
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        return {node["NodeID"]: node for node in nodes if node["Alive"] and node["Resources"].get("CPU")}

    def _connect(self) -> None:
        host, _, port = self._address.rpartition(":")
        try:
            # Ray would keep trying for minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
            ray.init(self._address, log_to_driver=False, logging_level=logging.CRITICAL)
        except Exception as error:
            raise Unavailable(
                f"Cannot join the Ray cluster at {self._address}: {last_line(error)}. Check ray_address, and that "
                "this machine is one of its nodes (`ray start --address ADDRESS --num-cpus 0`)."
            ) from error


def last_line(error: BaseException) -> str:
    return str(error).strip().rpartition("\n")[2][:300] or type(error).__name__
