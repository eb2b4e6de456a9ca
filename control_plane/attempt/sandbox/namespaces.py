"""How a process from outside gets into the namespaces that bubblewrap made."""

import fcntl
import os
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from control_plane.attempt.sandbox import listener
from control_plane.attempt.sandbox.process import Helper

EVERY_KIND = ("mnt", "pid", "net", "ipc", "uts", "cgroup")
_GET_OWNER = 0xB701


def open_namespaces(pid: int, kinds: Sequence[str], stack: ExitStack) -> list[int]:
    """Those of `pid` that are not ours, in the order in which they can be joined."""

    def kept(descriptor: int) -> int:
        stack.callback(os.close, descriptor)
        return descriptor

    def identity(descriptor: int) -> int:
        return os.fstat(descriptor).st_ino

    *wanted, user = (kept(os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY)) for kind in (*kinds, "user"))
    # Without root, bubblewrap nests two user namespaces, and only the outer one gives rights over the others.
    owner = kept(fcntl.ioctl(wanted[0], _GET_OWNER))
    ours = {Path(f"/proc/self/ns/{kind}").stat().st_ino for kind in (*kinds, "user")}
    ordered = [owner, *wanted, *([user] if identity(user) != identity(owner) else [])]
    return [descriptor for descriptor in ordered if identity(descriptor) not in ours]


async def listen_within(pid: int) -> socket.socket:
    with ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        descriptors = [theirs.fileno(), *open_namespaces(pid, ["net"], stack)]
        arguments = [sys.executable, "-I", "-S", listener.__file__, *map(str, descriptors)]
        helper = Helper(arguments, {}, descriptors, lambda stream, chunk: None)
        theirs.close()
        await helper.wait()
        if not (received := socket.recv_fds(ours, 1, 1)[1]):
            raise helper.fault()
    return socket.socket(fileno=received[0])
