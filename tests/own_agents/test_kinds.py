import sysconfig
import venv

import pytest

from control_plane.attempt.spec import AttemptSpec, Ending
from tests.support.model_server import ModelServer, call

pytestmark = pytest.mark.asyncio(loop_scope="session")
TEAM = '''
from google.adk.agents import LlmAgent
from google.adk.tools.agent_tool import AgentTool
from google.genai import types

async def save(text: str, tool_context) -> str:
    """Saves a text."""
    await tool_context.save_artifact("note.txt", types.Part(text=text))
    return "saved"

root_agent = LlmAgent(name="lead", model="gemini-x", tools=[save, AgentTool(LlmAgent(name="expert", model="claude-x"))])
'''


def make_environment(folder):
    """With one package that Assay's lacks. It borrows the others, so nothing is downloaded."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "only_mine.py").write_text("ANSWER = 42")
    (packages / "only_mine-1.2.dist-info").mkdir()
    (packages / "only_mine-1.2.dist-info/METADATA").write_text("Name: only_mine\nVersion: 1.2\n")
    return folder


@pytest.mark.parametrize(
    ("provider", "own"), [("openai", False), ("anthropic", False), ("gemini", False), ("openai", True)]
)
async def test_an_adk_team_runs_on_the_campaigns_model(run_own, tmp_path, provider, own):
    python, source = (make_environment(tmp_path / "env"), f"import only_mine{TEAM}") if own else (None, TEAM)
    replies = [call("expert", {"request": "Help."}), "It is 42.", call("save", {"text": "42"}), "The answer is 42."]
    with ModelServer(lambda _: replies.pop(0)) as server:
        result = await run_own("adk", source, "my-team", model=server.endpoint(provider), agent_python=python)
    outcome = result.outcome
    assert outcome.ending == Ending.FINISHED, outcome.error
    assert (outcome.answer, outcome.num_turns, outcome.usage.total_tokens) == ("The answer is 42.", 4, 60)
    assert [event.author for event in result.events if event.kind == "message"] == ["expert", "lead"]
    assert [(one.tool_name, one.succeeded) for one in outcome.tool_calls] == [("expert", True), ("save", True)]
    assert outcome.artifacts == ["note.txt"]
    assert provider != "openai" or "max_tokens" not in server.requests[0].body


async def test_an_adk_agent_remembers_a_conversation(run_own):
    with ModelServer(["One.", "Two."]) as server:
        result = await run_own("adk", TEAM, model=server.endpoint(), follow_ups=["And then?"])
    assert [turn.answer for turn in result.outcome.turns] == ["One.", "Two."], result.outcome.error


async def test_artifacts_last_through_a_conversation_and_survive_the_turn_limit(run_own):
    source = f"""{TEAM}
async def extend(tool_context) -> str:
    note = await tool_context.load_artifact("note.txt")
    await tool_context.save_artifact("more.bin", types.Part.from_bytes(data=note.text.encode(), mime_type="a/b"))
    return "extended"
root_agent.tools.append(extend)
"""
    with ModelServer([call("save", {"text": "42"}), "Saved.", call("extend", {})]) as server:
        result = await run_own("adk", source, model=server.endpoint(), follow_ups=["Extend it."], max_turns=3)
    assert result.outcome.ending == Ending.TURN_LIMIT, result.outcome.error
    assert set(result.outcome.turns[1].files) == {"note.txt", "more.bin"}
    assert (result.spec.folder / "workspace/more.bin").read_text() == "42"


async def test_a_command_gets_each_turn_of_a_conversation(run_own):
    source = "import os, sys\ntext = sys.stdin.read()\n"
    source += "assert text == open(os.environ['ASSAY_PROMPT_FILE']).read()\nprint(text[:8])"
    result = await run_own("cmd", source, follow_ups=["And then?"])
    assert [turn.answer for turn in result.outcome.turns] == ["Find it.", "And then"], result.outcome.error


async def test_a_folder_that_cannot_be_imported_earns_no_score(run_own):
    with ModelServer(["Unused."]) as server:
        result = await run_own("adk", "import no_such_package", model=server.endpoint())
    assert result.outcome.ending == Ending.MODEL_REFUSED
    assert "no_such_package" in result.outcome.error


@pytest.mark.parametrize(
    ("script", "mode", "ending"),
    [
        ("#!/bin/sh\necho 42", 0o644, Ending.MODEL_REFUSED),
        ("#!/no/such/python\nprint(42)", 0o755, Ending.MODEL_REFUSED),
        ("#!/bin/sh -e\nno-such-tool", 0o755, Ending.AGENT_CRASHED),
    ],
)
async def test_only_a_command_that_started_can_crash(executor, tmp_path, script, mode, ending):
    (program := tmp_path / "code/script").parent.mkdir()
    program.write_text(script)
    program.chmod(mode)
    fields = {"agent": "cmd", "agent_target": str(program), "agent_folder": program.parent}
    spec = AttemptSpec(attempt_id="a", session_id="s", folder=tmp_path / "campaign/0", prompt="Find it.", **fields)
    assert (await executor.run(spec, lambda _: None)).ending == ending


async def test_an_adk_agent_that_hangs_times_out(run_own):
    with ModelServer(["Unused."]) as server:
        result = await run_own("adk", "while True: pass", model=server.endpoint(), timeout_seconds=0.5)
    assert result.outcome.ending == Ending.TIMED_OUT


async def test_a_scripts_own_counts_are_kept(run_own):
    output = {"answer": 42, "num_turns": 3, "usage": {"prompt_tokens": 100}, "tool_calls": [{"tool_name": "vasp"}]}
    source = f"import json, os\nprint('log')\njson.dump({output}, open(os.environ['ASSAY_OUTPUT_FILE'], 'w'))"
    outcome = (await run_own("cmd", source)).outcome
    assert (outcome.answer, outcome.num_turns, outcome.usage.total_tokens) == ("42", 3, 100)
    assert [one.tool_name for one in outcome.tool_calls] == ["vasp"]
