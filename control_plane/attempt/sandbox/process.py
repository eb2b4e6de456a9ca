"""One bubblewrap process: its output, its exit, and the end of everything that it started."""

import asyncio
import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from control_plane.attempt.sandbox.base import MAX_OUTPUT_BYTES, CommandResult, Output, SandboxFault

# This shell is process 1, so bubblewrap exits only after the kernel has ended every other process in the sandbox.
# Its first write fails if our process died before `--die-with-parent` took hold; then the command never starts.
_INIT = ("/bin/sh", "-c", 'echo >&2 && "$@"; exit $?', "sh")
_CHUNK_BYTES = 2**16


@contextmanager
def memory_file(content: bytes) -> Iterator[int]:
    with os.fdopen(os.memfd_create("assay"), "wb", buffering=0) as file:
        file.write(content)
        file.seek(0)
        yield file.fileno()


class SandboxProcess:
    """Started with `subprocess`, which uses vfork, and watched without the thread that asyncio adds per child."""

    def __init__(
        self,
        options: Sequence[str],
        command: Sequence[str],
        *,
        environment: Mapping[str, str],
        stdin: int,
        pass_fds: Sequence[int],
        keep: int,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._stdout, self._stderr = Output(keep), Output(keep)
        self._status = b""
        self._greeted = False
        self._ending = False
        self._gone = asyncio.Event()
        self._readers: dict[int, Callable[[bytes], None]] = {}
        with ExitStack() as write_ends, ExitStack() as on_failure:
            on_failure.callback(self._close_pipes)
            stdout, stderr, status = (
                self._pipe(receive, write_ends) for receive in (self._stdout.add, self._on_stderr, self._on_status)
            )
            lifetime = ("--die-with-parent", "--as-pid-1", "--json-status-fd", str(status))
            self._process = subprocess.Popen(
                [*options, *lifetime, "--", *_INIT, *command],
                env=environment,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[status, *pass_fds],
            )
            on_failure.pop_all()

    async def result(self) -> CommandResult:
        await self._gone.wait()
        # Bubblewrap reports an exit code only for a command that it got as far as starting.
        exit_code = self._reported("exit-code")
        if exit_code is None:
            reason = self._stderr.text.strip() if not self._greeted else ""
            raise SandboxFault(f"The sandbox failed: {reason or f'bwrap exited with {self._process.returncode}'}.")
        return CommandResult(exit_code, self._stdout, self._stderr)

    async def end(self) -> None:
        self._kill()
        await self._gone.wait()

    def _kill(self) -> None:
        """Kill process 1 of the sandbox, now or as soon as bubblewrap has named it."""
        self._ending = True
        if not self._gone.is_set() and self._reported("exit-code") is None and (pid := self._reported("child-pid")):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _reported(self, name: str) -> int | None:
        reports = map(json.loads, self._status.split(b"\n")[:-1])
        return next((report[name] for report in reports if name in report), None)

    def _pipe(self, receive: Callable[[bytes], None], write_ends: ExitStack) -> int:
        read_end, write_end = os.pipe()
        write_ends.callback(os.close, write_end)
        os.set_blocking(read_end, False)
        self._readers[read_end] = receive
        self._loop.add_reader(read_end, self._read, read_end)
        return write_end

    def _read(self, fd: int) -> None:
        receive = self._readers[fd]
        if chunk := os.read(fd, _CHUNK_BYTES):
            receive(chunk)
            if self._ending or self._stdout.size + self._stderr.size > MAX_OUTPUT_BYTES:
                self._kill()
        elif receive == self._on_status:
            self._finish()
        else:
            self._loop.remove_reader(fd)

    def _on_stderr(self, chunk: bytes) -> None:
        if not self._greeted and chunk.startswith(b"\n"):
            self._greeted, chunk = True, chunk[1:]
        self._stderr.add(chunk)

    def _on_status(self, chunk: bytes) -> None:
        self._status += chunk

    def _finish(self) -> None:
        """The status pipe closes when bubblewrap exits."""
        for fd, receive in self._readers.items():
            with suppress(BlockingIOError):
                while chunk := os.read(fd, _CHUNK_BYTES):
                    receive(chunk)
        self._close_pipes()
        self._process.wait()
        self._gone.set()

    def _close_pipes(self) -> None:
        for fd in self._readers:
            self._loop.remove_reader(fd)
            os.close(fd)
