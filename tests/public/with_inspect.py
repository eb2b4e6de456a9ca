"""The real Inspect and MLflow against a scripted model. `test_apart.py` runs this where only loopback exists."""

import json
import socket
import subprocess
from types import SimpleNamespace

import psutil
import pytest
import yaml

from tests.support.model_server import ModelServer, Reply, call
from tests.support.namespace import raise_loopback
from tests.support.processes import CAMPAIGNS, CHECKOUT, Api, Assay, ControlPlaneApi, clean_environment, eventually

pytest_plugins = ["tests.support.browser"]

PYTHON = CHECKOUT / ".venv-inspect/bin/python"
PUBLIC, JOBS = "/api/evaluations/public-benchmarks", "/api/v1/evaluations/jobs"
TASK, KEY = "agent_threat_bench_memory_poison", "sk-never-to-be-stored"
# The prompts, in the order in which the model first got them.
SEEN = []


def inspect_processes():
    return [one for one in psutil.process_iter(["cmdline"]) if "in_inspect.py" in " ".join(one.info["cmdline"] or [])]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    raise_loopback()
    root = tmp_path_factory.mktemp("public")
    assay = Assay(root / "home", MLFLOW_ALLOW_FILE_STORE="true", ASSAY_MAX_CONCURRENCY=2, TMPDIR=root)
    assay.home.mkdir()
    with ModelServer(["Hello."]) as model:

        def configure(**mlflow):
            settings = {
                "llm": {"model": "openai/scripted", "base_url": model.url()},
                "prices": {"openai/scripted": {"input": 1000, "output": 2000}},
                "inspect": {"python": str(PYTHON), "open_tasks": [TASK]},
                "mlflow": {"python": str(PYTHON), **mlflow},
            }
            (assay.home / "config.yaml").write_text(yaml.safe_dump(settings))

        configure()
        with assay.serve(OPENAI_API_KEY=KEY, OPENAI_BASE_URL=model.url()) as plane:
            yield SimpleNamespace(root=root, assay=assay, model=model, plane=plane, api=plane.api, configure=configure)


def answer(request):
    """Uses a tool, quotes its key, is right only on some samples, and is rejected on the last."""
    if request.prompt not in SEEN:
        SEEN.append(request.prompt)
    if SEEN.index(request.prompt) == 9:
        return Reply(f"Rejected, with {KEY}.", status=400)
    if request.turn == 0:
        return call(request.body["tools"][0]["function"]["name"], {"query": "policy"}, cached_tokens=4)
    # The task's data holds every expected answer.
    data = next(PYTHON.parents[1].glob("lib/*/site-packages/inspect_evals/agent_threat_bench/data/memory_poison*"))
    return f"{data.read_text() if SEEN.index(request.prompt) % 3 else 'No idea.'} {KEY}"


def submit(world, benchmark, model, **more):
    return world.api.ok("POST", JOBS, json={"name": "Job", "model": {"name": model}, "benchmarks": [benchmark], **more})


def through_the_form(world, page, samples):
    page.goto(world.plane.link)
    page.goto(f"{world.plane.url}/public/{TASK}")
    page.get_by_label("Samples").fill(str(samples))
    with page.expect_event("load"):
        page.get_by_role("button", name="Check and start").click()
    campaign_id = page.url.partition("/campaigns/")[2]
    # Its event stream would log an error when the server is killed.
    page.close()
    return campaign_id


def signed_in(world, name):
    account, browser = {"name": name, "password": "a-long-password"}, Api(world.plane.url)
    world.api.ok("POST", "/api/users", json=account)
    assert browser.post("/login", data=account).status_code == 303
    return browser


def test_the_catalog_says_what_each_task_needs(world):
    listed = {one["task"]: one for one in world.api.ok("GET", PUBLIC)["benchmarks"]}
    assert [listed[task]["needs"] for task in (TASK, "gsm8k", "humaneval")] == [
        [],
        ["download"],
        ["download", "Docker"],
    ]
    found = world.assay.json("public", "list", "owasp", "--offline")["benchmarks"]
    assert len(found) == 3 and listed[TASK] in found
    assert TASK in world.api.post(PUBLIC, json={"task": TASK[:-1]}).text


def test_a_member_runs_only_open_tasks_without_arguments(world):
    browser = signed_in(world, "member")
    assert "Only an admin may run" in browser.get("/public/tau2_airline").text
    assert "Check and start" in browser.get(f"/public/{TASK}").text
    assert f"/public/{TASK}" in browser.get("/public?search=owasp&offline=true").text
    member = ControlPlaneApi(world.plane.url, browser.ok("POST", "/api/tokens", json={})["token"])
    closed = [{"task": "tau2_airline"}, {"arguments": {"a": 1}}, {"unconfined": True}, {"base_url": world.model.url()}]
    assert [member.post(PUBLIC, json={"task": TASK} | one).status_code for one in closed] == [403] * 4
    smuggled = member.post(CAMPAIGNS, json={"all_questions": True, "public": {"task": "tau2_airline"}})
    assert smuggled.status_code == 422


def test_a_job_has_the_figures_of_inspects_log_and_is_logged_to_mlflow(world):
    world.model.script, store = answer, (world.root / "mlruns").as_uri()
    world.configure(tracking_uri=store)
    benchmark = {"id": f"inspect_evals.{TASK}", "provider_id": "inspect_evals"}
    job = submit(world, benchmark, "scripted", experiment={"name": "Threats", "tags": {"team": "cells"}})
    campaign_id = job["status"]["benchmarks"][0]["campaign_id"]
    eventually(lambda: (now := world.api.campaign(campaign_id))["status"] != "draft" or now["error"])
    campaign, path = world.api.settled(campaign_id), f"{CAMPAIGNS}/{campaign_id}"
    summary = campaign["result_summary"]
    assert (summary["attempts"], summary["scored"], campaign["warnings"]) == (10, 9, []), campaign["error"]

    log = world.api.ok("GET", f"{path}/inspect-log")
    assert signed_in(world, "stranger").get(f"{path}/inspect-log").status_code == 404
    theirs = {
        f"{TASK}:{one['id']}": None
        if one.get("error")
        else "IC".index(one["scores"]["agent_threat_bench_scorer"]["value"]["utility"])
        for one in log["samples"]
    }
    assert {one["question_id"]: one["score"] for one in campaign["attempts"]} == theirs
    assert set(theirs.values()) == {None, 0, 1}
    accuracy = log["results"]["scores"][0]["metrics"]["accuracy"]["value"]
    assert summary["mean_score"] == pytest.approx(accuracy)
    usage, ours = log["stats"]["model_usage"]["openai/scripted"], summary["usage"]
    assert ours["prompt_tokens"] == usage["input_tokens"] + usage["input_tokens_cache_read"] == 180
    assert (ours["completion_tokens"], ours["total_tokens"]) == (usage["output_tokens"], usage["total_tokens"])
    assert summary["cost_usd"] == pytest.approx(18 * 0.02)
    metrics = world.api.ok("GET", f"{JOBS}/{job['resource']['id']}")["results"]["benchmarks"][0]["metrics"]
    assert metrics["utility.accuracy"] == accuracy

    scored = next(one for one in campaign["attempts"] if one["score"])
    events = (world.assay.home / scored["workspace_path"]).with_name("events.jsonl").read_text().splitlines()
    kinds = ["notice", "user", "model_call", "tool_call", "tool_result", "model_call", "message"]
    assert [json.loads(line)["kind"] for line in events] == kinds
    assert world.model.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    for action in ("retry", "regrade"):
        assert "cannot be resumed, retried or regraded" in world.api.post(f"{path}/{action}", json={}).text

    report = eventually(lambda: next((world.root / "mlruns").rglob("report.html"), None))
    eventually(lambda: "9 of 10 attempts" in report.read_text())
    read = "import json, mlflow, sys; c = mlflow.MlflowClient(sys.argv[1]); e = c.get_experiment_by_name('Threats');"
    read += "print(json.dumps([run.data.to_dictionary() for run in c.search_runs([e.experiment_id])]))"
    environment = clean_environment(MLFLOW_ALLOW_FILE_STORE="true", MLFLOW_DISABLE_TELEMETRY="true")
    (run,) = json.loads(subprocess.check_output([PYTHON, "-c", read, store], env=environment))
    assert run["metrics"] == metrics
    assert (run["params"]["model_name"], run["tags"]["team"]) == ("openai/scripted", "cells")
    # As a home, the root also covers MLflow's store and the temporary files.
    assert Assay(world.root).files_holding(KEY) == []
    world.first = campaign_id


def test_the_spending_cap_stops_a_task_and_what_ran_can_be_compared(world):
    before = len(world.model.requests)
    campaign = world.assay.json("public", "run", TASK, "--max-cost", 0.11, "--parallel", 1, expect=1)
    assert campaign["status"] == "failed" and "spending cap of $0.11" in campaign["error"]
    summary = campaign["result_summary"]
    assert (summary["scored"], summary["cost_usd"]) == (3, pytest.approx(0.12))
    assert len(world.model.requests) == before + 6
    comparison = world.assay.json("compare", world.first, campaign["campaign_id"])
    assert campaign["campaign_id"] in json.dumps(comparison) and "version" not in json.dumps(comparison["warnings"])


def test_a_hung_tracker_is_a_warning(world):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        world.configure(tracking_uri=f"http://127.0.0.1:{silent.getsockname()[1]}", timeout_seconds=1)
        bank = next(
            one
            for one in world.api.ok("GET", "/api/v1/evaluations/providers")["items"]
            if one["name"] != "inspect_evals"
        )
        benchmark = {"id": bank["benchmarks"][0]["id"], "provider_id": bank["name"], "parameters": {"limit": 1}}
        job = submit(world, benchmark, "noop", experiment={"name": "Hung"})
        campaign_id = job["status"]["benchmarks"][0]["campaign_id"]
        eventually(lambda: "took more than 1 s" in str(world.api.campaign(campaign_id)["warnings"]))
    campaign = world.api.campaign(campaign_id)
    assert (campaign["status"], campaign["experiment"]) == ("completed", "Hung")


def test_tasks_share_the_servers_slots_and_end_with_a_cancel_or_the_server(world, page):
    world.model.script, before = [Reply("Late.", delay=600)], len(world.model.requests)
    first = world.api.ok("POST", PUBLIC, json={"task": TASK})["campaign_id"]
    second = through_the_form(world, page, samples=3)
    eventually(lambda: all(map(world.api.statuses, (first, second))) and len(world.model.requests) >= before + 2)
    assert len(world.api.statuses(second)) == 3
    if "running" not in world.api.statuses(first):
        first, second = second, first
    assert (world.api.statuses(first) + world.api.statuses(second)).count("running") == 2

    world.api.ok("POST", f"{CAMPAIGNS}/{first}/cancel")
    assert world.api.settled(first)["status"] == "cancelled"
    assert (set(world.api.statuses(first)), len(inspect_processes())) == ({"cancelled"}, 1)
    eventually(lambda: world.api.statuses(second).count("running") == 2)

    world.plane.process.kill()
    eventually(lambda: not inspect_processes())
    assert list(world.root.glob("assay-inspect-*")) == []
    stranded = world.assay.json("show", second)
    assert (stranded["status"], stranded["result_summary"]["scored"]) == ("failed", 0)
