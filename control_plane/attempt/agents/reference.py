"""The baseline that runs a question's own solution, to show that the question can be solved in the sandbox."""

import time

from control_plane.attempt.agents.base import Agent, AgentStopped, Attempt
from control_plane.attempt.agents.tools import describe
from control_plane.attempt.clock import milliseconds_since
from control_plane.attempt.spec import Ending

_MAX_ANSWER_BYTES = 2**20
_ERROR_LENGTH = 2000
_CALL_ID = "solution"


def create(provider: str | None) -> Agent:
    return _run_solution


async def _run_solution(attempt: Attempt) -> None:
    solution, transcript = attempt.spec.solution, attempt.transcript
    transcript.user(attempt.prompt)
    if solution is None:
        raise AgentStopped(Ending.AGENT_CRASHED, "This question has no solution for the reference agent to run.")
    turn = 1
    await _answer(attempt, solution, turn)
    while await attempt.next_turn():
        turn += 1
        await _answer(attempt, solution, turn)


async def _answer(attempt: Attempt, solution: str, turn: int) -> None:
    transcript = attempt.transcript
    # The source goes by standard input, so it is in neither the workspace nor the transcript.
    command, call_id = ["python", "-"], _CALL_ID
    if attempt.conversation:
        command, call_id = [*command, str(turn)], f"{_CALL_ID}-{turn}"
    transcript.tool_call(call_id, "bash", {"command": " ".join(command)})
    start = time.monotonic()
    result = await attempt.sandbox.run(command, stdin=solution.encode(), keep=_MAX_ANSWER_BYTES)
    transcript.tool_result(
        call_id, describe(result), succeeded=result.exit_code == 0, duration_ms=milliseconds_since(start)
    )
    if result.exit_code:
        reason = f"The solution exited with code {result.exit_code}.\n{result.stderr.text[-_ERROR_LENGTH:]}"
        raise AgentStopped(Ending.AGENT_CRASHED, reason.strip())
    if answer := result.stdout.text.strip():
        transcript.message(answer)
