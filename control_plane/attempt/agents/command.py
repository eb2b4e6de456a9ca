"""`cmd:COMMAND`: any program. It reads the prompt and prints its answer, or follows the script convention."""

import os
import shlex
from functools import partial
from pathlib import Path
from uuid import uuid4

from pydantic import ValidationError

from assay_core.submission import MAX_META_BYTES, ScriptOutput, Usage
from assay_core.validation import describe_errors
from control_plane.attempt.agents.base import Agent, AgentStopped, Attempt
from control_plane.attempt.agents.hosted import each_turn, host, in_copy, judge_exit
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.gateway.recorder import Recorder
from control_plane.attempt.gateway.replies import Call
from control_plane.attempt.gateway.routes import Result
from control_plane.attempt.sandbox import tmp_path, workspace_path
from control_plane.attempt.sandbox.base import SandboxFault
from control_plane.attempt.spec import Ending

_MAX_REPORTED_CALLS = 10_000
_SCRIPT_ARGUMENTS = ("{workspace}", "{prompt_file}", "{output_file}")
_CAN_START = r"""
found=$(type -P -- "$0") && [ -x "$found" ] || exit 1
IFS= read -r -n 256 first <"$found"
[[ ! $first =~ ^#![\ ]*([^\ ]+) ]] || [ -x "${BASH_REMATCH[1]}" ]
"""


def create(provider: str | None) -> Agent:
    return lambda attempt: each_turn(attempt, partial(_answer, attempt))


async def _answer(attempt: Attempt, message: str) -> None:
    spec, transcript, prompt = attempt.spec, attempt.transcript, message.encode()
    folder = AttemptFolder(spec.folder)
    # New names each time, since an earlier turn of a conversation has left its files.
    stem = f"{tmp_path(folder, spec.sandbox)}/assay-{uuid4().hex[:8]}"
    workspace, prompt_file, output_file = (
        workspace_path(folder, spec.sandbox),
        f"{stem}-prompt.txt",
        f"{stem}-output.json",
    )
    given = shlex.split(spec.agent_target or "")
    words = [in_copy(attempt, word) for word in given]
    if len(words) == 1 and words != given:
        words += _SCRIPT_ARGUMENTS
    for placeholder, path in zip(_SCRIPT_ARGUMENTS, (workspace, prompt_file, output_file), strict=True):
        words = [word.replace(placeholder, path) for word in words]
    # Both files are handled from inside, where a link that the agent left leads nowhere else.
    if (await attempt.sandbox.run(["sh", "-c", 'cat >"$0"', prompt_file], keep=0, stdin=prompt)).exit_code:
        raise SandboxFault("The prompt cannot be written to the attempt's folder.")
    variables = {"ASSAY_PROMPT_FILE": prompt_file, "ASSAY_OUTPUT_FILE": output_file, "MAT_BENCH_MODE": "direct"}
    turns, tools = transcript.turns, len(transcript.tool_calls)
    result, gateway = await host(attempt, words, prompt, variables)
    if result.exit_code and not transcript.turns:
        await _require_program(attempt, words[0], given[0])
    answer, complaint = result.stdout.text, None
    if os.path.lexists(folder.tmp / Path(output_file).name):
        written = await attempt.sandbox.run(["cat", output_file], keep=MAX_META_BYTES)
        try:
            output = ScriptOutput.model_validate_json(written.stdout.text.removeprefix("\ufeff"))
        except ValidationError as invalid:
            complaint = f"wrote an output file that cannot be read: {describe_errors(invalid.errors()[:3])}"
        else:
            answer, complaint = output.answer, "reported an error" if output.is_error else None
            if transcript.turns == turns:
                _record_reported_calls(attempt, output)
            if len(transcript.tool_calls) == tools:
                _record_reported_tools(attempt, output)
    elif "{output_file}" in (spec.agent_target or ""):
        complaint = "left no output file"
    transcript.message(answer.strip())
    judge_exit(attempt, result, gateway, complaint)


async def _require_program(attempt: Attempt, program: str, name: str) -> None:
    """A command that never started was put no question, so it earns no 0."""
    if (await attempt.sandbox.run(["bash", "-c", _CAN_START, program], keep=0)).exit_code:
        raise AgentStopped(
            Ending.MODEL_REFUSED,
            f"The sandbox has no executable program {name}. Check its name, permissions and #! line, or show it with "
            "the settings sandbox.mounts and sandbox.path, and start a new campaign.",
        )


def _record_reported_calls(attempt: Attempt, output: ScriptOutput) -> None:
    """The script's own count, where the gateway saw nothing. It gives one sum, which its calls share."""
    model = output.model_name or "unknown"
    calls = min(max(output.num_turns, bool(output.usage.total_tokens)), _MAX_REPORTED_CALLS)
    for number in range(calls):
        share = {name: (count + number) // calls for name, count in output.usage}
        attempt.transcript.reported_call(Usage.model_construct(**share), 0, model)


def _record_reported_tools(attempt: Attempt, output: ScriptOutput) -> None:
    recorder = Recorder(attempt, reports_steps=True)
    for call in output.tool_calls:
        use = recorder.tool_call(Call("", call.tool_name, call.args))
        recorder.finish(use, Result("", call.observation_excerpt, call.succeeded), 0)
