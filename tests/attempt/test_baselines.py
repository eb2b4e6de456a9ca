import pytest

from control_plane.attempt.spec import Ending

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_the_reference_runs_the_solution_and_leaves_only_its_files(run, tmp_path):
    inputs = tmp_path / "given" / "workspace" / "inputs"
    inputs.mkdir(parents=True)
    (inputs / "formula").write_text("Fe2O3")
    solution = (
        "import numpy\nfrom pymatgen.core import Composition\n"
        "numpy.savetxt('out.txt', [1])\nprint(Composition(open('inputs/formula').read()).num_atoms)"
    )
    result = await run(agent="reference", solution=solution, folder=tmp_path / "given", inputs=["inputs/formula"])

    outcome = result.outcome
    assert (outcome.ending, outcome.answer, outcome.artifacts) == (Ending.FINISHED, "5.0", ["out.txt"])
    assert "Composition" not in str(result.events)


@pytest.mark.parametrize(("solution", "reason"), [("1 / 0", "ZeroDivisionError"), (None, "no solution")])
async def test_a_failing_or_missing_solution_is_a_crash(run, solution, reason):
    outcome = (await run(agent="reference", solution=solution)).outcome
    assert outcome.ending == Ending.AGENT_CRASHED
    assert reason in outcome.error


async def test_noop_hands_in_nothing(run):
    outcome = (await run(agent="noop")).outcome
    assert (outcome.ending, outcome.answer, outcome.artifacts, outcome.tool_calls) == (Ending.FINISHED, "", [], [])


@pytest.mark.parametrize(("agent", "reason"), [("psychic", "no agent 'psychic'"), ("adk", "needs a model")])
async def test_a_spec_that_cannot_run_is_an_outcome(run, agent, reason):
    outcome = (await run(agent=agent)).outcome
    assert outcome.ending == Ending.FAULT
    assert reason in outcome.error
