"""Both ends of the pipes to a child process that handles untrusted files within limits of time and memory."""

import asyncio
import os
import pickle
import resource
import signal
import sys
import threading
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import IO, Any

TIMED_OUT = -signal.SIGALRM


async def start(module: str, seconds: float, log: IO[bytes] | None = None) -> Process:
    """`module` calls `serve`, and has `seconds` for each reply."""
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module, str(seconds), str(os.getpid())),
        stdin=PIPE,
        stdout=PIPE,
        stderr=log,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        start_new_session=True,
    )


def send(worker: Process, *arguments: object) -> None:
    assert worker.stdin
    worker.stdin.write(pickle.dumps(arguments))


async def receive(worker: Process) -> Any:
    """Raises `asyncio.IncompleteReadError` if the worker dies first."""
    assert worker.stdout
    size = int.from_bytes(await worker.stdout.readexactly(4))
    return pickle.loads(await worker.stdout.readexactly(size))


async def end(worker: Process) -> None:
    with suppress(ProcessLookupError):
        worker.kill()
    await worker.wait()


def serve(replies_to: Callable[..., Iterable[object]], memory_bytes: int) -> None:
    """Sends what the generator `replies_to` yields for each request, until the input closes or the parent is gone."""
    # SIGALRM has no handler, so it ends this process even inside C code.
    start_timer = partial(signal.setitimer, signal.ITIMER_REAL, float(sys.argv[1]))
    threading.Thread(target=_leave_with, args=(int(sys.argv[2]),), daemon=True).start()
    _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    if hard_limit == resource.RLIM_INFINITY or hard_limit > memory_bytes:
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, hard_limit))
    # Libraries print, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        arguments = pickle.load(requests)
        start_timer()
        for reply in map(pickle.dumps, replies_to(*arguments)):
            signal.setitimer(signal.ITIMER_REAL, 0)
            replies.write(len(reply).to_bytes(4) + reply)
            replies.flush()
            start_timer()
        signal.setitimer(signal.ITIMER_REAL, 0)


def _leave_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
