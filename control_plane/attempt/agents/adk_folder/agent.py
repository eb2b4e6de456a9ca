"""Starts `host` in the sandbox: as a fork of a warm Python or, with the agent's own environment, as a new one."""

import json
from functools import partial
from pathlib import Path

from assay_core.errors import InvalidInput
from control_plane.attempt.agents.base import Agent, AgentStopped, Attempt
from control_plane.attempt.agents.hosted import each_turn, host, in_copy, judge_exit
from control_plane.attempt.sandbox.runner import Command
from control_plane.attempt.sandbox.warm import WarmPython
from control_plane.attempt.spec import Ending

# As in `host`, which this process does not import.
_CANNOT_LOAD = 78


def create(provider: str | None) -> Agent:
    if provider is None:
        raise InvalidInput("An adk:DIR agent needs a model. Name one, such as openai/NAME.")
    source = Path(__file__).with_name("host.py").read_text(encoding="utf-8")
    return partial(_run, WarmPython(f"{__package__}.warm_up", provider), source)


async def _run(warm: WarmPython, source: str, attempt: Attempt) -> None:
    spec = attempt.spec
    command: Command = warm
    if spec.agent_python:
        # With -I, a file in the workspace cannot stand in for a module.
        command = [str(spec.agent_python / "bin/python"), "-I", "-c", source]
    else:
        with attempt.clock.stopped():
            await warm.start()
    await each_turn(attempt, partial(_answer, attempt, command))


async def _answer(attempt: Attempt, command: Command, prompt: str) -> None:
    task = {"folder": in_copy(attempt, attempt.spec.agent_target or ""), "prompt": prompt}
    task["session"] = attempt.spec.session_id
    result, gateway = await host(attempt, command, json.dumps(task).encode(), {}, reports_steps=True)
    if result.exit_code == _CANNOT_LOAD and not attempt.transcript.turns:
        # No question was put to it, and no other attempt would fare better.
        errors = attempt.transcript.clean(result.stderr.text)[-2000:].strip()
        raise AgentStopped(
            Ending.MODEL_REFUSED, f"The agent cannot be loaded. Mend it, and start a new campaign.\n{errors}"
        )
    judge_exit(attempt, result, gateway)
