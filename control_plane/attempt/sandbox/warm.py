"""A Python that has done its imports, and forks into a sandbox in place of a new one. See `warm_server`."""

import asyncio
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence

from control_plane.attempt.sandbox.base import SandboxFault
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.sandbox.process import Helper
from control_plane.attempt.sandbox.view import environment


class WarmPython:
    """`module.warm_up(*arguments)` runs once, outside any sandbox, and returns the function that each fork runs."""

    def __init__(self, module: str, *arguments: str) -> None:
        self._command = [sys.executable, "-I", "-m", "control_plane.attempt.sandbox.warm_server", module, *arguments]
        self._process: subprocess.Popen[bytes] | None = None
        self._orders: socket.socket | None = None
        self._ready = False
        self._starting = asyncio.Lock()

    async def start(self) -> None:
        """Returns at once if it is running. It ends when this process does."""
        async with self._starting:
            if not self._orders or not self._process or self._process.poll() is not None:
                self._orders, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
                self._orders.setblocking(False)
                self._ready = False
                # Every fork has its memory, so it gets none of our variables.
                variables = environment(SandboxPolicy(), "/nonexistent", "/tmp")
                with theirs:
                    self._process = subprocess.Popen(
                        self._command, env=variables, cwd="/", stdin=theirs.fileno(), stdout=subprocess.DEVNULL
                    )
            self._ready = self._ready or bool(await asyncio.get_running_loop().sock_recv(self._orders, 1))
            if not self._ready:
                raise SandboxFault("The Python that agents are forked from did not start. See the worker's log.")
            self._orders.setblocking(True)

    def fork(self, descriptors: Sequence[int]) -> None:
        assert self._orders, "it is started first"
        socket.send_fds(self._orders, [b"."], descriptors)


class Fork(Helper):
    """A supervisor that is not our child, so it tells us its process id first and the command's exit code last."""

    def __init__(self, warm: WarmPython, descriptors: Sequence[int], on_output: Callable[[int, bytes], None]) -> None:
        self._warm = warm
        super().__init__([], {}, descriptors, on_output)

    async def introduce(self) -> None:
        self.pid = int(await self.ask(b"") or 0)

    def exit_code(self) -> int:
        if not self._received.strip().isdigit():
            raise SandboxFault("The sandbox was killed.")
        return int(self._received)

    def _spawn(self, arguments: object, environment: object, streams: Sequence[int], passed: Sequence[int]) -> int:
        self._warm.fork([*streams, *passed[1:]])
        return 0

    def _reap(self) -> int:
        return 1
