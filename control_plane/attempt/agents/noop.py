"""The baseline that does nothing. A question that it scores on is broken."""

from control_plane.attempt.agents.base import Agent, Attempt


def create(provider: str | None) -> Agent:
    return _do_nothing


async def _do_nothing(attempt: Attempt) -> None:
    attempt.transcript.user(attempt.prompt)
    while await attempt.next_turn():
        pass
