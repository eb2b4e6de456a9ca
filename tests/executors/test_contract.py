"""What every executor promises. Here it is the local one; test_ray.py runs this file again on a cluster."""

import asyncio
import os

import pytest

from assay_core.errors import Unavailable
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.spec import Ending
from control_plane.model_check import call_once
from tests.executors.helpers import ignore, sleeping
from tests.support.model_server import ModelServer, bash
from tests.support.processes import until

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_inputs_go_out_and_events_and_artifacts_come_back(executor, make_spec):
    command = "mkdir out; cp inputs/big out/copy; touch empty; ln -s /etc/passwd link; mkfifo pipe"
    with ModelServer([bash(command), "Done."]) as server:
        spec, events = make_spec(model=server.endpoint(api_key="the-models-key"), inputs=["inputs/big"]), []
        (spec.folder / "workspace/inputs").mkdir(parents=True)
        (spec.folder / "workspace/inputs/big").write_bytes(content := os.urandom(9 * 2**20))
        outcome = await executor.run(spec, events.append)
    assert (outcome.ending, outcome.answer, outcome.num_turns) == (Ending.FINISHED, "Done.", 2)
    assert [event.kind for event in events] == [
        "user",
        "model_call",
        "tool_call",
        "tool_result",
        "model_call",
        "message",
    ]
    assert outcome.artifacts == ["empty", "out/copy"] and set(outcome.omitted) == {"link", "pipe"}
    assert (spec.folder / "workspace/out/copy").read_bytes() == content
    assert server.requests[0].headers["authorization"] == "Bearer the-models-key"


async def test_a_refused_permit_stops_the_attempt_where_it_can_go_on(executor, make_spec):
    permits, events = [None], []

    async def permit():
        permits.pop()

    script = [bash("echo a > a; echo b > ~/b; echo c > /tmp/c"), bash("cat a ~/b /tmp/c"), "Done."]
    with ModelServer(script) as server:
        spec = make_spec(model=server.endpoint())
        with pytest.raises(IndexError):
            await executor.run(spec, events.append, permit)
        assert len(server.requests) == 1 and not (spec.folder / "stale").exists()
        outcome = await executor.run(spec.model_copy(update={"history": events}), ignore)
    assert outcome.num_turns == len(server.requests) == 3
    assert "a\nb\nc" in server.requests[-1].tool_results[-1]


async def test_no_command_runs_before_its_call_is_on_record(executor, make_spec):
    def full_disk(event):
        if event.kind == "tool_call":
            raise OSError("disk full")

    with ModelServer([bash("touch ran")]) as server, pytest.raises(OSError, match="disk full"):
        await executor.run(spec := make_spec(model=server.endpoint()), full_disk)
    assert not (spec.folder / "workspace/ran").exists()


async def test_the_time_limit_ends_the_processes(executor, make_spec, sleepers):
    spec = sleeping(make_spec, sleepers).model_copy(update={"timeout_seconds": 0.5})
    assert (await executor.run(spec, ignore)).ending == Ending.TIMED_OUT
    assert sleepers.count() == 0


async def test_a_model_can_be_checked(executor):
    with ModelServer([]) as server:
        assert (await call_once(executor, server.endpoint())).ending == Ending.FINISHED
    assert len(server.checks) == 1


async def test_the_sandbox_is_checked(executor, tmp_path):
    assert await executor.choose_backend("auto") == "bubblewrap"
    with pytest.raises(Unavailable, match="absent does not exist"):
        await executor.check_sandbox(SandboxPolicy(mounts=[tmp_path / "absent"]))


async def test_cancel_returns_when_the_processes_are_gone(executor, make_spec, sleepers):
    with ModelServer([bash(sleepers.command)]) as server:
        task = asyncio.create_task(executor.run(make_spec(model=server.endpoint()), ignore))
        await until(lambda: sleepers.count() == 2)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
    assert sleepers.count() == 0


async def test_cancel_at_any_moment_leaves_the_worker_working(executor, make_spec, sleepers):
    for milliseconds in (*range(0, 30, 3), 45, 70, 100):
        task = asyncio.create_task(executor.run(sleeping(make_spec, sleepers), ignore))
        await asyncio.sleep(milliseconds / 1000)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() and sleepers.count() == 0
    assert (await executor.run(make_spec(agent="noop"), ignore)).ending == Ending.FINISHED


async def test_a_failing_event_handler_stops_its_attempt(executor, make_spec, sleepers):
    def fail(event):
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        await executor.run(sleeping(make_spec, sleepers), fail)
    assert sleepers.count() == 0
