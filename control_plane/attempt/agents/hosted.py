"""Runs a user's agent as a process in the sandbox, with a gateway for as long as it runs."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from control_plane.attempt.agents.base import AgentStopped, Attempt
from control_plane.attempt.gateway.server import Gateway
from control_plane.attempt.sandbox.base import CommandResult
from control_plane.attempt.sandbox.runner import Command
from control_plane.attempt.secrets import holds_key, is_secret
from control_plane.attempt.spec import Ending

MAX_ANSWER_BYTES = 2**20
_ERROR_LENGTH = 2000


def in_copy(attempt: Attempt, path: str) -> str:
    """Where the campaign's copy of a file or folder is, if it has one."""
    copy = attempt.spec.agent_folder
    copied = copy and Path(path).is_absolute() and path != "/" and copy.absolute() / os.path.normpath(path).lstrip("/")
    return str(copied) if copied and os.path.exists(copied) else path  # noqa: PTH110


async def each_turn(attempt: Attempt, answer: Callable[[str], Awaitable[None]]) -> None:
    """The agent starts anew for each of the user's turns. Its workspace and its home stay."""
    attempt.transcript.user(attempt.prompt)
    prompt: str | None = attempt.prompt
    while prompt is not None:
        await answer(prompt)
        prompt = await attempt.next_turn()


async def host(
    attempt: Attempt, command: Command, stdin: bytes, variables: Mapping[str, str], *, reports_steps: bool = False
) -> tuple[CommandResult, Gateway]:
    """Raises whatever made the gateway stop the agent."""
    spec = attempt.spec
    for name, value in spec.agent_variables.items():
        if is_secret(name, value):
            attempt.transcript.conceal(value)
    gateway = Gateway(attempt, reports_steps=reports_steps)
    async with gateway.serving(await attempt.sandbox.listen()) as leads:
        real_key = spec.model.api_key if spec.model else None
        own = {name: value for name, value in spec.agent_variables.items() if not holds_key(value, real_key)}
        everything = {**own, **leads, **variables}
        run = asyncio.create_task(
            attempt.sandbox.run(command, keep=MAX_ANSWER_BYTES, stdin=stdin, variables=everything)
        )
        try:
            either: list[asyncio.Future[Any]] = [run, gateway.stop]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not gateway.stop.done():
                # The agent has ended, so this wait is not its time.
                with attempt.clock.stopped():
                    await gateway.finish_calls()
        finally:
            if run.cancel():
                await asyncio.wait([run])
    if gateway.stop.done():
        raise gateway.stop.result()
    return run.result(), gateway


def judge_exit(attempt: Attempt, result: CommandResult, gateway: Gateway, complaint: str | None = None) -> None:
    """Raises unless the agent finished. A fault that the gateway saw comes before the agent's own."""
    failed, setback = result.exit_code or result.limit or complaint, gateway.setback
    if gateway.misdirected and (failed or not gateway.model_answered):
        raise gateway.misdirected
    if setback and setback.ending != Ending.AGENT_CRASHED:
        raise setback
    if failed:
        how = (
            f"was {result.limit}"
            if result.limit
            else f"exited with code {result.exit_code}"
            if result.exit_code
            else complaint
        )
        errors = attempt.transcript.clean(result.stderr.text)[-_ERROR_LENGTH:]
        raise AgentStopped(Ending.AGENT_CRASHED, f"The agent {how}. {setback or ''}".strip() + f"\n{errors}".rstrip())
