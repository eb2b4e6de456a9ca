"""A program that opens a port in a sandbox's network namespace and hands us the socket.

Only a process without threads can join a user namespace, so a worker cannot do this itself.
"""

# The `socket` module would take longer to import than the rest of the program takes to run.
import _socket
import ctypes
import os
import struct
import sys


def _main(channel: int, *namespaces: int) -> None:
    for namespace in namespaces:
        if ctypes.CDLL(None, use_errno=True).setns(namespace, 0):
            sys.exit(f"its network cannot be entered: {os.strerror(ctypes.get_errno())}")
    listener = _socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen(128)
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener.fileno()))
    _socket.socket(fileno=channel).sendmsg([b"."], [rights])
    os._exit(0)


if __name__ == "__main__":
    _main(*map(int, sys.argv[1:]))
