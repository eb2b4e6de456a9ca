"""Limits on how often something may be tried. They are held in memory, so a restart forgets them."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager

from assay_core.errors import TooMany

WINDOW_SECONDS = 300

Clock = Callable[[], float]


class Throttle:
    """At most `limit` tries for one key in any five minutes."""

    def __init__(self, limit: int, what: str, clock: Clock = time.monotonic) -> None:
        self._limit = limit
        self._what = what
        self._clock = clock
        # The key that was tried longest ago comes first.
        self._tries: OrderedDict[Hashable, list[float]] = OrderedDict()

    def count(self, key: Hashable) -> None:
        """Raises `TooMany` instead, once the key has had its tries."""
        now = self._clock()
        cutoff = now - WINDOW_SECONDS
        while self._tries and next(iter(self._tries.values()))[-1] <= cutoff:
            self._tries.popitem(last=False)
        recent = [moment for moment in self._tries.get(key, []) if moment > cutoff]
        if len(recent) >= self._limit:
            raise TooMany(f"Too many {self._what}. Try again in {math.ceil((recent[0] - cutoff) / 60)} min.")
        self._tries[key] = [*recent, now]
        self._tries.move_to_end(key)

    def refund(self, key: Hashable) -> None:
        if earlier := self._tries.get(key, [])[:-1]:
            self._tries[key] = earlier
        else:
            self._tries.pop(key, None)


class SignInThrottle:
    """The tightest limit is on a name from one address, so that a stranger cannot easily lock its owner out."""

    def __init__(self, clock: Clock = time.monotonic) -> None:
        self._pairs, self._addresses, self._names = (Throttle(n, "failed sign-ins", clock) for n in (5, 30, 50))

    @contextmanager
    def attempt(self, name: str | None, address: str) -> Iterator[None]:
        """Wraps the check of a secret, which fails by raising. `name` is None where the secret comes alone."""
        limits: list[tuple[Throttle, Hashable]] = [(self._addresses, address)]
        if name is not None:
            limits += [(self._pairs, (name, address)), (self._names, name)]
        # Counted beforehand, or guesses sent all at once would each find the count at zero.
        with ExitStack() as counted:
            for throttle, key in limits:
                throttle.count(key)
                counted.callback(throttle.refund, key)
            refunds = counted.pop_all()
        yield
        refunds.close()
