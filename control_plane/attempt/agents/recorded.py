"""Stands in for an agent by handing in an answer that was given elsewhere."""

from control_plane.attempt.agents.base import Agent, Attempt


def create(provider: str | None) -> Agent:
    return _hand_in


async def _hand_in(attempt: Attempt) -> None:
    attempt.transcript.user(attempt.prompt)
    if attempt.spec.recorded_answer:
        attempt.transcript.message(attempt.spec.recorded_answer)
