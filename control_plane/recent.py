"""A cache for what is costly to work out and changes all the time."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """A result serves for ten times as long as it took, so however many ask, it takes a tenth of the time at most."""

    def __init__(self) -> None:
        self._results: dict[Hashable, asyncio.Task[T]] = {}

    async def get(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if key not in self._results:
            began, loop = time.monotonic(), asyncio.get_running_loop()
            self._results[key] = task = asyncio.create_task(work())
            task.add_done_callback(
                lambda _: loop.call_later(min(5, 10 * (time.monotonic() - began)), self._results.pop, key)
            )
        return await asyncio.shield(self._results[key])
