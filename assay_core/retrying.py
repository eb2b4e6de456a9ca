"""Tenacity, kept out of the way of calls that work. Setting it up costs more CPU than many a call."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying

T = TypeVar("T")


async def with_retries(call: Callable[[], Awaitable[T]], policy: Callable[[], AsyncRetrying]) -> T:
    try:
        return await call()
    except Exception as error:  # noqa: BLE001 - the policy decides, as if it had made the first try itself
        failures = [error]

    async def again() -> T:
        if failures:
            raise failures.pop()
        return await call()

    return await policy()(again)
