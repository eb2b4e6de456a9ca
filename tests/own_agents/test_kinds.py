import sys
from pathlib import Path

import pytest

from control_plane.attempt.spec import Ending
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


@pytest.mark.parametrize(
    ("provider", "python"), [("openai", None), ("anthropic", None), ("gemini", None), ("openai", Path(sys.prefix))]
)
async def test_an_adk_team_runs_on_the_campaigns_model(run_own, provider, python):
    replies = [call("expert", {"request": "Help."}), "It is 42.", call("save", {"text": "42"}), "The answer is 42."]
    with ModelServer(lambda _: replies.pop(0)) as server:
        result = await run_own("adk", TEAM, "my-team", model=server.endpoint(provider), agent_python=python)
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
