"""What every back end does around a command: one at a time, within the limits, and nothing left afterwards."""

import asyncio
import signal
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox.base import CommandResult, Output, SandboxFault
from control_plane.attempt.sandbox.identity import hand_over
from control_plane.attempt.sandbox.limits import MIB, excess
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.sandbox.process import Helper

_WATCH_SECONDS = 0.25
# Open to all, since the shell that serves commands may be another user. The attempt's folder keeps others out.
_FOLDER_MODE = 0o755


class Runner(ABC):
    def __init__(self, folder: AttemptFolder, policy: SandboxPolicy) -> None:
        self._folder = folder
        self._policy = policy
        self._helper: Helper | None = None
        self._turn = asyncio.Lock()
        self._closed = self._handed_over = False
        self._outputs = {1: Output(0), 2: Output(0)}
        self._limit: str | None = None
        self._timer: asyncio.TimerHandle | None = None

    async def run(self, command: Sequence[str], *, keep: int, stdin: bytes = b"") -> CommandResult:
        if not command or any("\0" in word for word in command):
            raise ValueError("A command needs a program, and cannot hold a NUL character.")
        async with self._turn:
            if self._closed:
                raise SandboxFault("The sandbox is closed.")
            self._outputs, self._limit = {1: Output(keep), 2: Output(keep)}, None
            self._watch_later()
            try:
                # An agent that locks itself out of its workspace must not turn its failure into a sandbox fault.
                self._folder.workspace.chmod(_FOLDER_MODE)
                exit_code = await self._execute(command, stdin)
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
    async def _execute(self, command: Sequence[str], stdin: bytes) -> int:
        """The exit code, once none of the command's processes is left."""

    def _interrupt(self) -> None:
        if self._helper:
            self._helper.hang_up()

    def _processes_root(self, helper: Helper) -> int:
        return helper.pid

    async def _end(self) -> None:
        self._interrupt()
        if self._helper:
            await self._helper.wait()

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
        helper = self._helper
        if helper and not helper.gone and (root := self._processes_root(helper)):
            self._stop(excess(root, self._policy.limits))

    def _stop(self, limit: str | None) -> None:
        if limit and not self._limit:
            self._limit = limit
            self._interrupt()
