"""What only a cluster can show. test_ray.py runs this file; the last test costs the cluster its second node."""

import asyncio
import subprocess
import sys
import threading

import psutil
import pytest

from assay_core.errors import Unavailable
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.spec import Ending
from control_plane.executors.cluster.executor import RayExecutor
from tests.executors.helpers import closing, ignore, sleeping
from tests.executors.ray_cluster import kill
from tests.own_agents.test_gateway import CLIENT
from tests.own_agents.test_kinds import TEAM
from tests.support.banks import question, write_question
from tests.support.model_server import ModelServer, bash, call
from tests.support.processes import Assay, eventually, until

in_loop = pytest.mark.asyncio(loop_scope="session")


@in_loop
async def test_a_mount_that_only_the_control_plane_has_is_refused(executor, tmp_path):
    with pytest.raises(Unavailable, match=r"On the node .* does not exist"):
        await executor.check_sandbox(SandboxPolicy(mounts=[tmp_path]))


@in_loop
async def test_an_agents_folder_travels_once_and_again_when_it_changes(executor, make_spec, cluster, tmp_path):
    (code := tmp_path / "code").mkdir()
    scratch = cluster.files_of(cluster.nodes[0])
    for text in ("first", "second version"):
        (code / "agent.py").write_text(text)
        await asyncio.gather(*(executor.run(make_spec(agent="noop", agent_folder=code), ignore) for _ in range(3)))
    assert sorted(path.read_text() for path in scratch.glob("*/agents/*/code/agent.py")) == ["first", "second version"]
    await until(lambda: not list(scratch.glob("assay-node-*/attempts/*")))


@in_loop
async def test_an_absent_cluster_is_named(cluster):
    async with closing(RayExecutor("127.0.0.1:1")) as executor:
        with pytest.raises(Unavailable, match=r"Cannot join the Ray cluster at 127\.0\.0\.1:1"):
            await executor.choose_backend("auto")


@in_loop
async def test_a_dead_worker_on_a_living_node_loses_no_files(executor, make_spec, sleepers, cluster):
    task = asyncio.create_task(executor.run(spec := sleeping(make_spec, sleepers), ignore))
    await until(lambda: sleepers.count() == 2)
    family = cluster.nodes[0].children(recursive=True)
    next(one for one in family if "control_plane.executors.worker" in one.cmdline()).kill()
    assert (await task).ending == Ending.WORKER_LOST
    assert (spec.folder / "workspace/up").exists() and not (spec.folder / "stale").exists()
    await until(lambda: sleepers.count() == 0)


@in_loop
async def test_attempts_end_when_the_control_plane_is_killed(make_spec, sleepers, cluster):
    program = (
        "import asyncio, sys\n"
        "from control_plane.attempt.spec import AttemptSpec\n"
        "from control_plane.executors.cluster.executor import RayExecutor\n"
        "asyncio.run(RayExecutor(sys.argv[1]).run(AttemptSpec.model_validate_json(sys.argv[2]), lambda event: None))"
    )
    spec = sleeping(make_spec, sleepers)
    with subprocess.Popen([sys.executable, "-c", program, cluster.address, spec.model_dump_json()]) as parent:
        try:
            await until(lambda: sleepers.count() == 2)
            (driver,) = psutil.Process(parent.pid).children()
        finally:
            parent.kill()
    await until(lambda: sleepers.count() == 0 and not driver.is_running())
    assert (spec.folder / "stale").exists()


class HeldAnswers:
    """Each try runs one command, and then waits for its answer. The first try of an attempt that runs twice gets 41."""

    def __init__(self):
        self.waiting, self.release = [], threading.Event()

    def __call__(self, request):
        if request.turn == 0:
            return bash("cat inputs/seed.txt >> log.txt")
        self.waiting.append(request)
        self.release.wait(120)
        tries = [one for one in self.waiting if one.prompt == request.prompt]
        return "It is 42." if request is tries[-1] else "Too late: 41."


def test_a_campaign_loses_a_node_and_sessions_go_on(cluster, tmp_path):
    second, answers = cluster.add_node(), HeldAnswers()
    for name in ("q0", "q1"):
        write_question(tmp_path / "bank", question(name), data={"seed.txt": "once\n"})
    talk = question("talk", follow_ups=["And once more?"])
    talk["scoring_checklist"][0]["turn"] = 2
    write_question(tmp_path / "bank", talk)
    assay = Assay(tmp_path / "home", ASSAY_EXECUTOR="ray", ASSAY_RAY_ADDRESS=cluster.address, **cluster.variables)
    with (
        ModelServer(answers) as model,
        assay.serve("--bank", tmp_path / "bank", LLM_MODEL="openai/scripted", LLM_BASE_URL=model.url()) as server,
    ):
        campaign_id = server.api.launch(question_ids=["q0", "q1"], max_parallelism=2)
        eventually(lambda: len(answers.waiting) == 2, 120)
        assert len(list(cluster.files_of(second).glob("*/attempts/*/workspace/log.txt"))) == 1
        assert not list(assay.home.rglob("log.txt"))

        # The cluster gives the node up, while its attempt lives on to get its answer.
        raylet = next(child for child in second.children() if child.name() == "raylet")
        raylet.suspend()
        eventually(lambda: len(answers.waiting) == 3, 120)
        answers.release.set()
        campaign = server.api.settled(campaign_id)
        kill(second)

        assert campaign["status"] == "completed"
        assert [(one["answer"], one["score"]) for one in campaign["attempts"]] == [("It is 42.", 1)] * 2
        assert [path.read_text() for path in assay.home.rglob("workspace/log.txt")] == ["once\n"] * 2
        assert sum(request.turn == 0 for request in model.requests) == 3
        assert len(assay.files_holding("so it starts again")) == 1 and not assay.files_holding("Too late")
        assert "on every node" in assay("doctor").stdout
        check_a_session(server.api, model, assay.home)
        check_own_agents(server.api, model, tmp_path)


def check_own_agents(api, model, root):
    """Their code lies where no node can see it, and each holds a conversation."""
    sources = {
        "folder/agent.py": TEAM,
        "command/main.py": f"{CLIENT}chat().read()\nopen('note.txt', 'a').write('x')\n"
        "print(40 + os.path.getsize('note.txt'), os.environ['DB_TOKEN'])",
        "command/.env": "DB_TOKEN=a-database-password",
    }
    for name, text in sources.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    model.script = [call("save", {"text": "6 * 7"}), "Saved.", "It is 42."]
    command = {"agent": f"cmd:python {root}/command/main.py", "agent_folder": str(root / "command")}
    for request, answer, calls in (({"agent": f"adk:{root}/folder"}, "It is 42.", 3), (command, "42 [API key]", 2)):
        campaign = api.settled(api.launch(question_ids=["talk"], **request))
        (attempt,) = campaign["attempts"]
        assert (attempt["answer"], attempt["score"], attempt["usage"]["total_tokens"]) == (answer, 1, 15 * calls), (
            campaign
        )
        assert list((root / "home/evaluations" / campaign["campaign_id"]).glob("*/workspace/.turns/1/note.txt"))


def check_a_session(api, model, home):
    session_id = api.ok("POST", "/api/sessions", json={})["session_id"]
    path = f"/api/sessions/{session_id}"

    def say(text):
        api.ok("POST", f"{path}/messages", json={"text": text})
        eventually(lambda: api.ok("GET", path, params={"wait": 5})["status"] == "idle")
        return model.requests[-1]

    model.script = [bash("echo kept > ~/note"), "Noted.", bash("cat ~/note"), "Read."]
    say("Take a note.")
    assert "kept" in say("Read it.").tool_results[-1]
    # What a lost node leaves.
    (next(home.rglob(session_id)) / "stale").touch()
    assert say("And now?").prompt == "And now?"
