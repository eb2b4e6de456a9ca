"""What every back end does around a command: one at a time, within the limits, and nothing left afterwards."""

import asyncio
import marshal
import signal
import socket
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox import supervisor
from control_plane.attempt.sandbox.base import CommandResult, Output, SandboxFault
from control_plane.attempt.sandbox.identity import hand_over
from control_plane.attempt.sandbox.limits import MIB, excess
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.sandbox.process import Helper, memory_file
from control_plane.attempt.sandbox.warm import Fork, WarmPython

Command = Sequence[str] | WarmPython

_WATCH_SECONDS = 0.25
# Open to all, since the shell that serves commands may be another user. The attempt's folder keeps others out.
_FOLDER_MODE = 0o755


class Runner(ABC):
    def __init__(self, folder: AttemptFolder, policy: SandboxPolicy) -> None:
        self._folder = folder
        self._policy = policy
        self._helper: Helper | None = None
        self._supervisor: Helper | None = None
        self._turn = asyncio.Lock()
        self._closed = self._handed_over = False
        self._outputs = {1: Output(0), 2: Output(0)}
        self._limit: str | None = None
        self._timer: asyncio.TimerHandle | None = None

    async def listen(self) -> socket.socket:
        return socket.create_server(("127.0.0.1", 0))

    async def run(
        self, command: Command, *, keep: int, stdin: bytes = b"", variables: Mapping[str, str] | None = None
    ) -> CommandResult:
        if not isinstance(command, WarmPython) and (not command or any("\0" in word for word in command)):
            raise ValueError("A command needs a program, and cannot hold a NUL character.")
        async with self._turn:
            if self._closed:
                raise SandboxFault("The sandbox is closed.")
            self._outputs, self._limit = {1: Output(keep), 2: Output(keep)}, None
            self._watch_later()
            try:
                # An agent that locks itself out of its workspace must not turn its failure into a sandbox fault.
                self._folder.workspace.chmod(_FOLDER_MODE)
                exit_code = await self._execute(command, stdin, variables or {})
                if self._limit:
                    await self._end()
            except BaseException as error:
                await self._end()
                if isinstance(error, OSError):
                    raise SandboxFault(f"The sandbox failed: {error}.") from error
                raise
            finally:
                if self._timer:
                    self._timer.cancel()
            if exit_code == 128 + signal.SIGXFSZ:
                self._limit = f"stopped at the file size limit of {self._policy.limits.file_size_mb} MiB"
            return CommandResult(exit_code, self._outputs[1], self._outputs[2], self._limit)

    async def close(self) -> None:
        self._closed = True
        await self._end()

    @abstractmethod
    async def _execute(self, command: Command, stdin: bytes, variables: Mapping[str, str]) -> int:
        """The exit code, once none of the command's processes is left."""

    def _interrupt(self) -> None:
        for helper in filter(None, (self._helper, self._supervisor)):
            helper.hang_up()

    def _process_roots(self) -> list[int]:
        return [self._supervisor.pid] if self._supervisor and not self._supervisor.gone else []

    async def _end(self) -> None:
        self._interrupt()
        for helper in filter(None, (self._helper, self._supervisor)):
            await helper.wait()

    async def _supervise(
        self, command: Command, stdin: bytes, request: dict[str, Any], descriptors: Sequence[int]
    ) -> int:
        """Runs a command under `supervisor`, which reads the request."""
        words = [] if isinstance(command, WarmPython) else list(command)
        with ExitStack() as stack:
            contents = marshal.dumps(request | {"command": words}), stdin
            files = [*(stack.enter_context(memory_file(content)) for content in contents), *descriptors]
            if isinstance(command, WarmPython):
                self._supervisor = fork = Fork(command, files, self._on_output)
                await fork.introduce()
            else:
                arguments = [sys.executable, "-I", "-S", supervisor.__file__, *map(str, files)]
                self._supervisor = Helper(arguments, {"LC_CTYPE": "C.UTF-8"}, files, self._on_output)
        if await self._supervisor.ask(b"") != b"started":
            await self._supervisor.wait()
            raise self._supervisor.fault()
        await self._supervisor.wait()
        return self._supervisor.exit_code()

    def _launch(self, arguments: Sequence[str], environment: Mapping[str, str], descriptors: Sequence[int]) -> Helper:
        self._helper = Helper(arguments, environment, descriptors, self._on_output)
        return self._helper

    def _prepare_folders(self, uid: int | None) -> None:
        for path in (self._folder.workspace, self._folder.home, self._folder.tmp):
            path.chmod(_FOLDER_MODE)
            if uid and not self._handed_over:
                hand_over(path, uid)
        self._handed_over = True

    def _on_output(self, stream: int, chunk: bytes) -> None:
        self._outputs[stream].add(chunk)
        allowed = self._policy.limits.output_mb
        if self._outputs[1].size + self._outputs[2].size > allowed * MIB:
            self._stop(f"stopped after {allowed} MiB of output; send it to a file instead")

    def _watch_later(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_WATCH_SECONDS, self._watch)

    def _watch(self) -> None:
        self._watch_later()
        self._stop(excess(list(filter(None, self._process_roots())), self._policy.limits))

    def _stop(self, limit: str | None) -> None:
        if limit and not self._limit:
            self._limit = limit
            self._interrupt()
