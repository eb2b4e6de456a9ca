"""What only the local executor promises."""

import asyncio
import os
import subprocess
import sys
import time

import psutil
import pytest

from control_plane.attempt.spec import Ending
from control_plane.executors.local import LocalExecutor
from tests.executors.helpers import closing, ignore, sleeping
from tests.support.model_server import PROVIDERS, ModelServer
from tests.support.processes import alive, until

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest.fixture
def workers():
    """The worker processes that this test has started."""
    earlier = set(psutil.Process().children())
    return lambda: [child for child in psutil.Process().children() if child not in earlier]


async def test_a_dead_worker_is_a_fault_and_is_replaced(make_spec, sleepers, workers):
    async with closing(LocalExecutor(1)) as executor:
        task = asyncio.create_task(executor.run(sleeping(make_spec, sleepers), ignore))
        await until(lambda: sleepers.count() == 2)
        workers()[0].kill()
        outcome = await task
        assert outcome.ending == Ending.WORKER_LOST and "worker" in outcome.error
        await until(lambda: sleepers.count() == 0)
        assert (await executor.run(make_spec(agent="noop"), ignore)).ending == Ending.FINISHED
    assert workers() == []


async def test_workers_start_on_demand_up_to_the_limit(make_spec, workers):
    async with closing(LocalExecutor(2)) as executor:
        for _ in range(3):
            await executor.run(make_spec(agent="noop"), ignore)
        assert len(workers()) == 1
        await asyncio.gather(*(executor.run(make_spec(agent="noop"), ignore) for _ in range(5)))
        assert len(workers()) == 2
        assert all(os.getsid(worker.pid) == worker.pid for worker in workers())


async def test_warming_starts_only_the_workers_that_will_be_used(make_spec, workers):
    async with closing(LocalExecutor(4)) as executor:
        executor.warm("reference", None, parallelism=2)
        await until(lambda: len(workers()) >= 2)
        await executor.run(make_spec(agent="noop"), ignore)
        assert len(workers()) == 2


@pytest.mark.slow
async def test_a_cold_worker_is_silent_and_takes_nothing_from_the_environment(make_spec, monkeypatch, capfd):
    async with closing(LocalExecutor(1)) as executor:
        with ModelServer(["Done."]) as server, ModelServer(["Wrong server."]) as decoy:
            for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY"):
                monkeypatch.setenv(name, "ambient-key")
            monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient-key")
            for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
                monkeypatch.setenv(name, decoy.url())
            outcomes, began = [], time.monotonic()
            for provider in PROVIDERS:
                outcomes.append(await executor.run(make_spec(model=server.endpoint(provider)), ignore))
            waited_ms = (time.monotonic() - began) * 1000
    assert [outcome.answer for outcome in outcomes] == ["Done."] * len(PROVIDERS)
    # Nearly all of the wait is for imports, which are not the agent's time.
    assert sum(outcome.active_ms for outcome in outcomes) < waited_ms / 2
    assert "ambient-key" not in str(server.requests)
    assert capfd.readouterr() == ("", "")


async def test_workers_and_sandboxes_end_when_the_control_plane_is_killed(make_spec, sleepers):
    program = (
        "import asyncio, sys\n"
        "from control_plane.attempt.spec import AttemptSpec\n"
        "from control_plane.executors.local import LocalExecutor\n"
        "asyncio.run(LocalExecutor(1).run(AttemptSpec.model_validate_json(sys.argv[1]), lambda event: None))"
    )
    with subprocess.Popen([sys.executable, "-c", program, sleeping(make_spec, sleepers).model_dump_json()]) as parent:
        try:
            await until(lambda: sleepers.count() == 2)
            family = psutil.Process(parent.pid).children(recursive=True)
        finally:
            parent.kill()
    await until(lambda: not any(map(alive, family)))


async def test_the_baselines_and_the_executor_import_no_model_library():
    program = (
        "import sys, control_plane.server, control_plane.executors.worker\n"
        "import control_plane.attempt.agents.reference, control_plane.attempt.agents.noop\n"
        "print(*{'google.adk', 'google.genai', 'openai', 'anthropic', 'ray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
