"""The home's own benchmark server: a child process that is restarted if it dies, and ends when we do."""

import asyncio
import json
import logging
import os
import socket
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from assay_core.errors import Unavailable
from assay_core.models.endpoint import ModelEndpoint
from assay_core.sockets import listen, url_of
from assay_core.tokens import new_token
from control_plane.home import Home

log = logging.getLogger(__name__)


class LocalBench:
    """We hold its socket, so its port survives a restart, and requests wait for it instead of failing."""

    def __init__(self, home: Home, banks: Sequence[Path] = (), listener: socket.socket | None = None) -> None:
        self._home = home
        self.banks = list(banks)
        self._listener = listener or listen("127.0.0.1", 0)
        self.url = f"{url_of(self._listener)}/bench"
        # New at every start and never written down. It is the operator's, so it owns the local banks.
        self.token = new_token()
        self._errors = home.logs / "bench-server.log"
        self._process: Process | None = None
        self._supervisor: asyncio.Task[None] | None = None
        self._started = asyncio.Event()
        self.judges: list[ModelEndpoint] = []

    async def start(self) -> None:
        """Returns at once, so that the caller can go on starting up meanwhile."""
        if self._supervisor is None or self._supervisor.done():
            spawned = asyncio.Event()
            self._started.clear()
            self._supervisor = asyncio.create_task(self._supervise(spawned))
            await spawned.wait()

    async def ready(self) -> None:
        await self.start()
        await self._started.wait()
        if self._supervisor and self._supervisor.done():
            cause = (self.messages() or ["it ended without a message"])[-1].removeprefix("Error: ")
            raise Unavailable(f"The local benchmark server cannot start. {cause}")

    async def seat(self, judges: list[ModelEndpoint]) -> None:
        """Restarts the server if its jury is another. Requests wait meanwhile, and its open jobs are on disk."""
        if judges != self.judges:
            self.judges = judges
            await self._stop()
        await self.ready()

    def messages(self) -> list[str]:
        """What it printed for a person while starting, such as the questions that it left out."""
        return self._errors.read_text(errors="replace").splitlines()

    async def _supervise(self, spawned: asyncio.Event) -> None:
        try:
            while True:
                self._process = process = await self._spawn()
                spawned.set()
                assert process.stdout
                if await process.stdout.readline():
                    self._started.set()
                # Any exit code of its own before it serves is a fault in its set-up, which a restart would repeat.
                if await process.wait() >= 0 and not self._started.is_set():
                    return
                self._started.clear()
                log.warning("The local benchmark server ended with code %s; restarting it", process.returncode)
                await asyncio.sleep(0.1)
        finally:
            spawned.set()
            self._started.set()

    async def _spawn(self) -> Process:
        command = [sys.executable, "-P", "-m", "bench_server", "serve", "--with-starter-bank"]
        # What a person set up for `mat-bench serve` is not meant for this server.
        command += ["--allow-bank-management", f"--question-config={os.devnull}", f"--env-file={os.devnull}"]
        command += [f"--store-dir={self._home.bench_store}", f"--inherit-socket={self._listener.fileno()}"]
        command += [f"--question-bank-dir={bank}" for bank in self.banks]
        variables = {"MAT_BENCH_OPERATOR_TOKEN": self.token}
        if self.judges:
            variables["MAT_BENCH_JUDGES"] = json.dumps([judge.model_dump() for judge in self.judges])
        self._errors.parent.mkdir(exist_ok=True)
        with self._errors.open("wb") as errors:
            return await asyncio.create_subprocess_exec(
                *command,
                stdin=PIPE,
                stdout=PIPE,
                stderr=errors,
                env=os.environ | variables,
                pass_fds=[self._listener.fileno()],
                # Out of the terminal's reach: on Ctrl-C we stop it ourselves, last.
                start_new_session=True,
            )

    async def close(self) -> None:
        await self._stop()
        self._listener.close()

    async def ask_to_stop(self) -> None:
        """Returns at once, so that the caller can go on shutting down meanwhile."""
        if self._supervisor and self._supervisor.cancel():
            await asyncio.wait([self._supervisor])
            if self._process:
                with suppress(ProcessLookupError):
                    self._process.terminate()

    async def _stop(self) -> None:
        await self.ask_to_stop()
        if process := self._process:
            try:
                await asyncio.wait_for(process.wait(), 5)
            except TimeoutError:
                with suppress(ProcessLookupError):
                    process.kill()
