"""A cache for what is costly to work out and changes all the time."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_EXACT_SECONDS = 600


class Recent(Generic[T]):
    """A result serves for ten times as long as it took, so however many ask, it takes a tenth of the time at most."""

    def __init__(self) -> None:
        self._results: dict[Hashable, asyncio.Task[T]] = {}

    async def get(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]], *, exact: bool = False) -> T:
        """With `exact`, the key changes whenever the result would, so a result cannot go stale."""
        if key not in self._results:
            began = time.monotonic()

            def expire(task: asyncio.Task[T]) -> None:
                lasting = exact and not task.cancelled() and not task.exception()
                seconds = _EXACT_SECONDS if lasting else min(5, 10 * (time.monotonic() - began))
                task.get_loop().call_later(seconds, self._results.pop, key)

            self._results[key] = asyncio.create_task(work())
            self._results[key].add_done_callback(expire)
        return await asyncio.shield(self._results[key])
