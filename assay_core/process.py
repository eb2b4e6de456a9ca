"""A long-running process: its start, its log, and the signals that stop it."""

import asyncio
import gc
import logging
import os
import resource
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path


def stop_requested() -> asyncio.Event:
    """An event that Ctrl-C, SIGTERM or a closed terminal sets."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup a closed terminal must not stop us.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


def log_to(path: Path, level: str = "info") -> None:
    """One JSON object a line, with a record's `extra` as fields."""
    from pythonjsonlogger.json import JsonFormatter

    path.parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(path, maxBytes=10 * 2**20, backupCount=3, encoding="utf-8")
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp=True))
    logging.basicConfig(level=level.upper(), handlers=[handler])
    logging.getLogger("httpx2").setLevel(logging.WARNING)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def allow_more_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192)), hard))


def work_in_batches() -> None:
    """For a process that nobody waits on by the millisecond, and its children: waking, it cuts off no other.

    Fewer switches leave the processor's caches warm.
    """
    with suppress(AttributeError, OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


@contextmanager
def starting_up() -> Iterator[None]:
    """What a server loads at its start lives as long as it does, so the garbage collector need never visit it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        # A request makes thousands of short-lived objects, which reference counts free without the collector.
        gc.set_threshold(20_000)
        gc.enable()
