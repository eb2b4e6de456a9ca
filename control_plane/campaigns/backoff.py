"""Slows every attempt that calls one endpoint, when any of them is told to wait."""

import asyncio
import time

_FIRST_SECONDS = 0.05
_LONGEST_SECONDS = 30


class Backoff:
    def __init__(self) -> None:
        self._until = 0.0
        self._next_seconds = _FIRST_SECONDS

    async def wait(self) -> None:
        while (seconds := self._until - time.monotonic()) > 0:
            await asyncio.sleep(seconds)

    def failed(self, retry_after: float | None) -> None:
        now = time.monotonic()
        if retry_after is not None:
            self._until = max(self._until, now + retry_after)
        # Calls that were in flight together fail together, and that is one failure.
        elif now >= self._until:
            self._until = now + self._next_seconds
            self._next_seconds = min(2 * self._next_seconds, _LONGEST_SECONDS)

    def succeeded(self) -> None:
        self._next_seconds = _FIRST_SECONDS
