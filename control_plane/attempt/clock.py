"""An attempt's time limit, which counts only the time that the agent works."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

_LONG_SILENCE_SECONDS = 180


def milliseconds_since(start: float) -> int:
    return round((time.monotonic() - start) * 1000)


class Clock:
    def __init__(self, limit_seconds: float, used_ms: int = 0) -> None:
        self.active_ms = used_ms
        self._limit_seconds = limit_seconds
        self._timeout = asyncio.timeout(None)
        self._start = 0.0
        self._stops = 0
        self._stopped_at = 0.0
        self._called_at: float | None = None
        # Of the model call that the time limit cut off, if it did.
        self.silent_seconds = 0.0

    @property
    def expired(self) -> bool:
        return self._timeout.expired()

    @property
    def elapsed_ms(self) -> int:
        """While it is running."""
        return milliseconds_since(self._start)

    @property
    def ran_out_in_silence(self) -> bool:
        """Whether it was one unanswered model call that used the time up, which says nothing about the agent."""
        return self.silent_seconds > min(self._limit_seconds / 2, _LONG_SILENCE_SECONDS)

    def model_called(self) -> None:
        self._called_at = time.monotonic()

    def model_answered(self) -> None:
        self._called_at = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises `TimeoutError` when the time is up."""
        self._start = time.monotonic() - self.active_ms / 1000
        try:
            async with self._timeout:
                self._set_deadline()
                yield
        finally:
            self.active_ms = milliseconds_since(self._start)
            if self.expired and self._called_at is not None:
                self.silent_seconds = time.monotonic() - self._called_at

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Stops may overlap. The clock goes on after the last."""
        if not self._stops:
            self._stopped_at = time.monotonic()
        self._stops += 1
        if not self.expired:
            self._timeout.reschedule(None)
        try:
            yield
        finally:
            self._stops -= 1
            self.give_back(time.monotonic() - self._stopped_at)

    def give_back(self, seconds: float) -> None:
        """Leave out time that was, or is about to be, lost through no fault of the agent."""
        if not (self.expired or self._stops):
            self._start += seconds
            self._set_deadline()

    def _set_deadline(self) -> None:
        left = self._start + self._limit_seconds - time.monotonic()
        self._timeout.reschedule(asyncio.get_running_loop().time() + left)
