"""The interface between the scheduler and wherever attempts run."""

from collections.abc import Callable
from typing import Protocol

from control_plane.attempt.spec import AttemptSpec, Event, Outcome


class Executor(Protocol):
    async def run(self, spec: AttemptSpec, on_event: Callable[[Event], None]) -> Outcome:
        """Run one attempt to its end. A lost worker is an outcome (`Ending.FAULT`), not an exception.

        Cancelling the call stops the attempt, and returns only when its processes are gone.
        """
        ...

    async def close(self) -> None: ...
