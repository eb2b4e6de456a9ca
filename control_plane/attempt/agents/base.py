"""The interface between an attempt and its agent."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from control_plane.attempt.clock import Clock
from control_plane.attempt.conversation import Conversation
from control_plane.attempt.sandbox.base import Sandbox
from control_plane.attempt.spec import AttemptSpec, Ending, PermitRequest, ReceiptRequest
from control_plane.attempt.transcript import Transcript


@dataclass(frozen=True)
class Attempt:
    spec: AttemptSpec
    prompt: str
    sandbox: Sandbox
    transcript: Transcript
    clock: Clock
    ask: Callable[[PermitRequest], None]
    conversation: Conversation | None = None
    # Tool calls of one reply run in the order given, since a later one often needs an earlier one's files.
    tool_order: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def next_turn(self) -> str | None:
        """Call it when the agent has answered. Returns what the user says next, now in the transcript, if anything."""
        return await self.conversation.next_turn(self.transcript) if self.conversation else None

    async def permit(self) -> None:
        """Returns when a model call may be made. Whoever refuses one stops the attempt."""
        await self._wait_for(PermitRequest())

    async def on_record(self) -> None:
        """Returns when every event so far is in the log."""
        await self._wait_for(ReceiptRequest())

    async def _wait_for(self, request: PermitRequest) -> None:
        self.ask(request)
        with self.clock.stopped():
            await request.wait()


class AgentStopped(Exception):
    """Ends an attempt in any way but `Ending.FINISHED`."""

    def __init__(self, ending: Ending, reason: str) -> None:
        super().__init__(reason)
        self.ending = ending


# An agent acts through the sandbox and reports to the transcript. Its last message is its answer.
Agent = Callable[[Attempt], Awaitable[None]]
