"""The servers of `local/HF_ID` models: child processes that start on first use, and end when we do."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import PIPE, STDOUT, Process
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from assay_core.errors import InvalidInput
from assay_core.extras import require
from assay_core.models.endpoint import ModelEndpoint
from assay_core.sockets import listen, url_of
from assay_core.validation import error_detail


@dataclass(frozen=True)
class _Server:
    process: Process
    url: str

    async def stop(self) -> None:
        # The weights are in a process of its own, in the same group. Neither has anything to save.
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        await self.process.wait()


class LocalModels:
    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._servers: dict[str, _Server] = {}
        self._starting = asyncio.Lock()

    async def serve(self, endpoint: ModelEndpoint, in_use: Collection[str], max_tokens: int) -> ModelEndpoint:
        """Returns once the model has answered, so that no attempt's time goes to its download."""
        if endpoint.base_url:
            raise InvalidInput(f"Assay serves {endpoint.model} itself. For a server of yours, write openai/NAME.")
        require("transformers", "local")
        async with self._starting:
            for model, server in list(self._servers.items()):
                if server.process.returncode is not None or model not in {endpoint.model, *in_use}:
                    await self._servers.pop(model).stop()
            if endpoint.model not in self._servers:
                self._servers[endpoint.model] = await self._start(endpoint)
            url = self._servers[endpoint.model].url
        return ModelEndpoint(model=endpoint.model, base_url=url, max_tokens=max_tokens)

    async def close(self) -> None:
        while self._servers:
            await self._servers.popitem()[1].stop()

    async def _start(self, endpoint: ModelEndpoint) -> _Server:
        log = self._logs / f"local-{endpoint.name.replace('/', '--')}.log"
        self._logs.mkdir(parents=True, exist_ok=True)
        # Our copy of the socket is closed, so that a server that has died refuses calls instead of keeping them.
        with listen("127.0.0.1", 0) as listener, log.open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "assay_core.models.local_server", endpoint.name, str(listener.fileno())),
                stdin=PIPE,
                stdout=output,
                stderr=STDOUT,
                env={"HF_HUB_DISABLE_TELEMETRY": "1", **os.environ},
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
            server = _Server(process, f"{url_of(listener)}/v1")
        try:
            if problem := await _first_call(server, endpoint.name, log):
                raise InvalidInput(f"{endpoint.model} cannot be served: {problem.rstrip('.')}. See {log}.")
        except BaseException:
            await server.stop()
            raise
        return server


async def _first_call(server: _Server, name: str, log: Path) -> str | None:
    """What went wrong, if anything. A download may take any time."""
    body = {"model": name, "messages": [{"role": "user", "content": "Hello."}], "max_tokens": 1}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as http,
            http.post(f"{server.url}/chat/completions", json=body) as response,
        ):
            return None if response.ok else error_detail(await response.text(errors="replace"))
    except aiohttp.ClientError:
        with suppress(TimeoutError):
            await asyncio.wait_for(server.process.wait(), 5)
        lines = log.read_text(errors="replace").strip().splitlines() or ["its server ended without a message"]
        return next((line for line in reversed(lines) if "Error: " in line), lines[-1])
