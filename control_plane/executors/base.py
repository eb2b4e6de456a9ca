"""The interface between the scheduler and wherever attempts run."""

from collections.abc import Awaitable, Callable
from typing import Literal, Protocol

from control_plane.attempt.sandbox.policy import Backend, SandboxPolicy
from control_plane.attempt.spec import AttemptSpec, Event, Outcome

Permit = Callable[[], Awaitable[None]]


class Executor(Protocol):
    # Whether attempts run on other machines.
    remote: bool

    async def run(self, spec: AttemptSpec, on_event: Callable[[Event], None], permit: Permit | None = None) -> Outcome:
        """Run one attempt to its end. A lost worker is an outcome (`Ending.WORKER_LOST`), not an exception.

        Each model call waits for `permit`. If that or `on_event` raises, the attempt stops and it is raised here.
        Cancelling the call stops the attempt, and returns only when its processes are gone.
        """
        ...

    def warm(self, agent: str, provider: str | None, parallelism: int) -> None:
        """Start the workers that a campaign will use, and their imports. Call it from the event loop."""
        ...

    async def choose_backend(self, wanted: Backend | Literal["auto"]) -> Backend:
        """The sandbox that works where attempts run, or `Unavailable` with the fix."""
        ...

    async def check_sandbox(self, policy: SandboxPolicy) -> None:
        """Raise `Unavailable`, with the fix, unless a command runs under the policy where attempts run."""
        ...

    async def close(self) -> None: ...
