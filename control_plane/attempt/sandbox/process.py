"""The helper process that runs commands for us: its control socket, its output and its end."""

import asyncio
import os
import socket
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from control_plane.attempt.sandbox.base import Output, SandboxFault
from control_plane.attempt.sandbox.supervisor import call

_CHUNK_BYTES = 2**16
_REASON_BYTES = 2000
_MFD_CLOEXEC = 1


@contextmanager
def memory_file(content: bytes) -> Iterator[int]:
    # Not `os.memfd_create`, which conda's builds of Python lack.
    with os.fdopen(call("memfd_create", b"assay", _MFD_CLOEXEC), "wb", buffering=0) as file:
        file.write(content)
        file.seek(0)
        yield file.fileno()


class Helper:
    """Its standard input is a socket to us. It ends when we close our side or die, and after all that it started.

    Started with `subprocess`, which uses vfork, and watched without the thread that asyncio adds per child.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        descriptors: Sequence[int],
        on_output: Callable[[int, bytes], None],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_output = on_output
        self._complaint = Output(_REASON_BYTES)
        self._received = b""
        self._status = 0
        self._news, self._gone = asyncio.Event(), asyncio.Event()
        with ExitStack() as stack:
            self._control, theirs = socket.socketpair()
            stack.enter_context(self._control)
            with theirs:
                self._input = stack.enter_context(memory_file(b""))
                self._pipes = {stream: self._pipe(stream, stack) for stream in (1, 2)}
                streams = theirs.fileno(), self._pipes[1][1], self._pipes[2][1]
                self.pid = self._spawn(arguments, environment, streams, [self._input, *descriptors])
            self._control.setblocking(False)
            self._loop.add_reader(self._control.fileno(), self._read_control)
            stack.callback(self._loop.remove_reader, self._control.fileno())
            self._resources = stack.pop_all()

    def _spawn(
        self, arguments: Sequence[str], environment: Mapping[str, str], streams: Sequence[int], passed: Sequence[int]
    ) -> int:
        self._process = subprocess.Popen(
            arguments,
            env=environment,
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            pass_fds=passed,
            # Ctrl-C in the terminal is for the control plane, which then ends its attempts in order.
            start_new_session=True,
        )
        return self._process.pid

    def _reap(self) -> int:
        return self._process.wait()

    @property
    def gone(self) -> bool:
        return self._gone.is_set()

    def offer(self, content: bytes) -> str:
        """The path at which the helper can read `content`."""
        os.fchmod(self._input, 0o644)
        os.ftruncate(self._input, 0)
        os.pwrite(self._input, content, 0)
        return f"/proc/self/fd/{self._input}"

    async def ask(self, request: bytes) -> bytes | None:
        """The line that answers a request, after all output that came before it. None if the helper ended."""
        for _, write_end in self._pipes.values():
            # The last command may have changed this, as Node does.
            os.set_blocking(write_end, True)
        await self._send(request)
        while b"\n" not in self._received and not self.gone:
            self._news.clear()
            await self._news.wait()
        line, complete, self._received = self._received.partition(b"\n")
        if not self.gone:
            self._drain()
        return line if complete else None

    def hang_up(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)

    async def wait(self) -> None:
        await self._gone.wait()

    def exit_code(self) -> int:
        """Of a helper that ended during a command. Only something outside the sandbox can kill it."""
        if self._status < 0:
            raise SandboxFault(f"The sandbox was killed by signal {-self._status}.")
        return self._status

    def fault(self) -> SandboxFault:
        """Of a helper that ended before any command."""
        reason = self._complaint.text.strip().rstrip(".") or f"it exited with {self._status}"
        return SandboxFault(f"The sandbox failed: {reason}.")

    async def _send(self, request: bytes) -> None:
        def writable() -> None:
            self._loop.remove_writer(fd)
            self._news.set()

        fd = self._control.fileno()
        while request and not self.gone:
            try:
                request = request[self._control.send(request) :]
            except BlockingIOError:
                self._news.clear()
                self._loop.add_writer(fd, writable)
                await self._news.wait()
            except ConnectionError:
                return

    def _pipe(self, stream: int, stack: ExitStack) -> tuple[int, int]:
        read_end, write_end = os.pipe()
        stack.callback(os.close, read_end)
        stack.callback(os.close, write_end)
        # A command that runs as another user must be able to open /dev/stdout.
        os.fchmod(write_end, 0o622)
        os.set_blocking(read_end, False)
        self._loop.add_reader(read_end, self._read_output, stream)
        stack.callback(self._loop.remove_reader, read_end)
        return read_end, write_end

    def _read_output(self, stream: int, size: int = _CHUNK_BYTES) -> None:
        with suppress(BlockingIOError):
            chunk = os.read(self._pipes[stream][0], size)
            if stream == 2:
                self._complaint.add(chunk)
            self._on_output(stream, chunk)

    def _drain(self) -> None:
        for stream in self._pipes:
            # One read takes all that a pipe can hold, and cannot go on for ever.
            self._read_output(stream, 2**20)

    def _read_control(self) -> None:
        self._news.set()
        with suppress(ConnectionError):
            if chunk := self._control.recv(_CHUNK_BYTES):
                self._received += chunk
                return
        self._drain()
        self._loop.remove_writer(self._control.fileno())
        self._resources.close()
        self._status = self._reap()
        self._gone.set()
