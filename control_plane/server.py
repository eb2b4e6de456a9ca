"""A running control plane: its child processes, its services and its HTTP server."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from assay_core.errors import InvalidInput
from assay_core.process import allow_more_files, log_to, starting_up
from assay_core.sockets import listen, url_of
from control_plane.address import Address
from control_plane.executors.base import Executor
from control_plane.executors.cluster.executor import RayExecutor
from control_plane.executors.local import LocalExecutor
from control_plane.home import Home
from control_plane.local_bench import LocalBench
from control_plane.model_choice import jury
from control_plane.settings import Settings, load_settings

if TYPE_CHECKING:
    from control_plane.services import Services


@dataclass(frozen=True)
class Expected:
    """The campaign that a private control plane is about to run, so that its processes can start early."""

    agent: str = "noop"
    provider: str | None = None
    parallelism: int | None = None


@dataclass(frozen=True)
class ControlPlane:
    services: "Services"
    address: Address
    local_bench: LocalBench


def _executor(settings: Settings) -> Executor:
    if settings.executor == "ray":
        return RayExecutor(settings.ray_address, settings.workers)
    return LocalExecutor(settings.worker_count)


@asynccontextmanager
async def run_control_plane(
    home: Home,
    *,
    expected: Expected | None,
    listener: socket.socket | None = None,
    bench_listener: socket.socket | None = None,
    banks: Sequence[Path] = (),
    host_names: Sequence[str] = (),
) -> AsyncIterator[ControlPlane]:
    """The caller holds the home's lock. With nothing `expected`, no other command is told of this control plane."""
    # Read at each use, so that `assay config set` reaches a running server.
    settings = partial(load_settings, home.config, os.environ)
    at_start = settings()
    log_to(home.logs / "assay.log")
    # Each submission under way holds its larger files open, here and in the local benchmark server.
    allow_more_files()
    async with AsyncExitStack() as stack:
        local_bench = LocalBench(home, banks, bench_listener)
        stack.push_async_callback(local_bench.close)
        # A campaign that needs the judges reports what is wrong with them.
        with suppress(InvalidInput):
            local_bench.judges = jury(at_start, os.environ)
        executor = _executor(at_start)
        stack.push_async_callback(executor.close)
        if expected:
            parallelism = min(expected.parallelism or at_start.max_concurrency, at_start.max_concurrency)
            executor.warm(expected.agent, expected.provider, parallelism)
            if not at_start.benchmark.server_url:
                await local_bench.start()
            # Lets the tasks that spawn the workers run.
            await asyncio.sleep(0.01)

        with starting_up():
            # Imported only now, while the children import theirs.
            from assay_core.http import serving
            from control_plane.app import create_app
            from control_plane.services import open_services

            services = await stack.enter_async_context(open_services(home, settings, local_bench, executor))
            permanent = listener is not None
            listener = listener or listen("127.0.0.1", 0)
            address = Address(url_of(listener), services.accounts.command_token, os.getpid(), permanent)
            await stack.enter_async_context(serving(create_app(services, host_names), listener))
            stack.callback(services.stopping.set)
            if expected:
                stack.enter_context(address.published(home))
        yield ControlPlane(services, address, local_bench)
        if not permanent and not services.scheduler.running:
            await local_bench.ask_to_stop()
