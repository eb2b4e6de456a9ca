import itertools
import textwrap

import pytest

from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.spec import AttemptSpec
from control_plane.campaigns.agent_code import copy_code
from control_plane.campaigns.models import Configuration
from tests.attempt.conftest import Result


@pytest.fixture
def run_own(executor, tmp_path):
    """Runs Python source as a `cmd` agent, or as the agent.py of an `adk` folder."""
    numbers = itertools.count()

    async def run(kind, source, name="mine", **fields):
        root = tmp_path / str(next(numbers))
        (root / name).mkdir(parents=True)
        (root / name / "agent.py").write_text(textwrap.dedent(source))
        agent = f"adk:{root / name}" if kind == "adk" else f"cmd:python {root / name}/agent.py"
        configuration = Configuration(agent=agent)
        copy_code(configuration, SandboxPolicy(), root / "campaign/agent")
        spec = AttemptSpec(
            attempt_id="a",
            session_id="s",
            folder=root / "campaign/0",
            prompt="Find it.",
            agent=configuration.choice.kind,
            agent_target=configuration.choice.target,
            agent_folder=root / "campaign/agent",
            **fields,
        )
        events = []
        return Result(spec, await executor.run(spec, events.append), events)

    return run
