"""Connects a command under Landlock to one port on loopback, and to nothing else.

Landlock can allow a port, but only on every host. So the system call filter passes each `connect` to us. The
command's own call never runs: we connect a socket ourselves, and put it in the place of the command's.
"""

import asyncio
import errno
import fcntl
import os
import select
import socket
import struct
from contextlib import suppress
from pathlib import Path

_RECEIVE, _SEND, _PUT_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_AT_THIS_NUMBER = 1


class Switchboard:
    def __init__(self, address: tuple[str, int]) -> None:
        self._address = address
        self._loop = asyncio.get_running_loop()
        # The command sends its filter's descriptor through `channel` before any code of the agent runs.
        self._inbox, self.channel = socket.socketpair()
        self._calls: int | None = None
        self._loop.add_reader(self._inbox.fileno(), self._take_descriptor)

    def close(self) -> None:
        self._loop.remove_reader(self._inbox.fileno())
        self._inbox.close()
        self.channel.close()
        if self._calls is not None:
            self._loop.remove_reader(self._calls)
            os.close(self._calls)

    def _take_descriptor(self) -> None:
        self._loop.remove_reader(self._inbox.fileno())
        (self._calls,) = socket.recv_fds(self._inbox, 1, 1)[1]
        self._loop.add_reader(self._calls, self._answer, self._calls)

    def _answer(self, calls: int) -> None:
        poll = select.poll()
        poll.register(calls, select.POLLIN)
        if not (events := sum(flags for _, flags in poll.poll(0))) & select.POLLIN:
            if events:
                self._loop.remove_reader(calls)
            return
        # The caller may die at any point.
        with suppress(OSError):
            call, pid, descriptor, address = struct.unpack_from("QI20xQQ", fcntl.ioctl(calls, _RECEIVE, bytes(80)))
            error = 0
            try:
                self._connect(calls, call, pid, descriptor & 0x7FFFFFFF, address)
            except (OSError, OverflowError) as failure:
                error = getattr(failure, "errno", None) or errno.EFAULT
            fcntl.ioctl(calls, _SEND, struct.pack("QqiI", call, 0, -error, 0))

    def _connect(self, calls: int, call: int, pid: int, descriptor: int, address: int) -> None:
        host, port = self._address
        flags = os.O_CLOEXEC
        # Where we may not look into the caller, every connection leads to the port.
        with suppress(PermissionError), Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
            wanted = struct.pack("H", socket.AF_INET) + struct.pack("!H", port) + socket.inet_aton(host)
            if os.pread(memory.fileno(), len(wanted), address) != wanted:
                raise OSError(errno.ENETUNREACH, "not the gateway")
            flags = int(Path(f"/proc/{pid}/fdinfo/{descriptor}").read_text().partition("flags:")[2].split()[0], 8)
        # On loopback this takes no time, unless the command has filled the port's queue.
        with socket.create_connection(self._address, timeout=0.05) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.setblocking(not flags & os.O_NONBLOCK)
            order = struct.pack("QIIII", call, _AT_THIS_NUMBER, connection.fileno(), descriptor, flags & os.O_CLOEXEC)
            fcntl.ioctl(calls, _PUT_DESCRIPTOR, order)
