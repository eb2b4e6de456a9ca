"""The program behind `WarmPython`. It holds no key, runs no code of a user's, and reads no attempt's request.

Each order is a set of descriptors. The fork that takes them acts as `supervisor` does, but its command is a function.
"""

import atexit
import gc
import importlib
import os
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from functools import partial

from control_plane.attempt.sandbox.supervisor import call, supervise

_DUMPABLE = 4


def _run(program: Callable[[], int], variables: dict[str, str]) -> None:
    code = 1
    try:
        # A change of user took this away, and with it the process's own files in /proc.
        call("prctl", _DUMPABLE, 1, 0, 0, 0)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_IGN)
        os.environ.clear()
        os.environ.update(variables)
        tempfile.tempdir = None
        code = program()
        atexit._run_exitfuncs()
        sys.stdout.flush()
    except BaseException:  # noqa: BLE001 - a fork never returns to the loop
        traceback.print_exc()
    finally:
        os._exit(code)


def _become_supervisor(program: Callable[[], int], descriptors: list[int]) -> None:
    try:
        os.setsid()
        for number, descriptor in enumerate(descriptors[:3]):
            os.dup2(descriptor, number)
            os.close(descriptor)
        os.write(0, b"%d\n" % os.getpid())
        os.write(0, b"%d\n" % supervise(descriptors[3:], partial(_run, program)))
    except OSError as error:
        os.write(2, f"{error}\n".encode())
    finally:
        os._exit(0)


def _main(module: str, *arguments: str) -> None:
    gc.disable()
    program = importlib.import_module(module).warm_up(*arguments)
    # A fork's collector would otherwise write to, and so copy, every page.
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    orders = socket.socket(fileno=0)
    orders.send(b".")
    while descriptors := socket.recv_fds(orders, 1, 32)[1]:
        if os.fork() == 0:
            _become_supervisor(program, descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


if __name__ == "__main__":
    _main(*sys.argv[1:])
