"""EvalHub's SDK and CLI, and plain HTTP for what they hide."""

import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from evalhub import JobSubmissionRequest, SyncEvalHubClient

from control_plane.home import Home
from control_plane.store.tables import CampaignRow, JobRow
from tests.evalhub.hub import BATTERY, JOBS, KEY, POLYMER, ended, submission, submit, write_bank
from tests.support.model_server import ModelServer, Reply
from tests.support.processes import BIN, CAMPAIGNS, Api, clean_environment, eventually

pytestmark = pytest.mark.slow


def test_the_sdk(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with SyncEvalHubClient(base_url=hub.url, auth_token=hub.token, tenant="any") as sdk:
        assert "lab" in [one.resource.id for one in sdk.providers.list()]
        assert BATTERY["id"] in [one.id for one in sdk.benchmarks.list()]
        assert {"lab.release", "lab.domains"} <= {one.resource.id for one in sdk.collections.list()}
        request = submission(collection={"id": "lab.release"}, experiment={"name": "Nightly"})
        job = sdk.jobs.wait_for_completion(sdk.jobs.submit(JobSubmissionRequest(**request)).id, poll_interval=0.1)
        figures = [[one.metrics[name] for name in ("mean_score", "pass", "job_pass")] for one in job.results.benchmarks]
        assert figures == [[1, 1, 1], [0.5, 0, 1]]
        assert job.id in [one.id for one in sdk.jobs.list()]

        asked = len(hub.stuck.requests)
        stuck = sdk.jobs.submit(JobSubmissionRequest(**submission("stuck")))
        eventually(lambda: sdk.jobs.get(stuck.id).state == "running" and len(hub.stuck.requests) > asked)
        sdk.jobs.cancel(stuck.id)
    [cancelled] = ended(hub.api, stuck.id)["status"]["benchmarks"]
    assert hub.api.settled(cancelled["campaign_id"])["status"] == "cancelled"
    results = ended(hub.api, job.id)["results"]
    assert results["test"] == {"score": (3 * 1 + 0.5) / 4, "threshold": 0.8, "pass": True}
    assert (
        "Nightly"
        in hub.api.get(
            results["benchmarks"][0]["artifacts"]["page"], headers={"Cookie": f"assay_session={hub.token}"}
        ).text
    )


def test_the_cli(hub, tmp_path):
    def evalhub(*arguments):
        variables = clean_environment(HOME=tmp_path, EVALHUB_BASE_URL=hub.url, EVALHUB_TOKEN=hub.token)
        done = subprocess.run(
            [BIN / "evalhub", *arguments], env=variables, capture_output=True, text=True, cwd=tmp_path
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "healthy" in evalhub("health")
    assert "lab" in evalhub("providers", "list")
    model = ["--model-url", hub.good.url(), "--model-name", "good-1"]
    evalhub(
        "eval",
        "run",
        "--name",
        "cli",
        *model,
        "--provider",
        "lab",
        "--benchmark",
        POLYMER["id"],
        "--wait",
        "--poll-interval",
        "0.1",
    )
    job_id = hub.api.ok("GET", JOBS, params={"name": "cli"})["items"][0]["resource"]["id"]
    assert "completed" in evalhub("eval", "status", job_id)
    assert json.loads(evalhub("eval", "results", job_id, "--format", "json"))[0]["metrics"]["mean_score"] == 0.5
    assert "ended: completed" in hub.api.get(f"{JOBS}/{job_id}/logs", params={"tail_lines": 1}).text
    stuck = submit(hub.api, "stuck")
    evalhub("eval", "cancel", stuck, "--yes")
    assert ended(hub.api, stuck)["status"]["state"] == "cancelled"


def test_a_repeated_post_is_one_job_until_its_id_is_used(hub):
    request, paid = submission(), len(hub.good.requests)
    with ThreadPoolExecutor() as pool:
        [job_id] = set(pool.map(lambda _: hub.api.ok("POST", JOBS, json=request)["resource"]["id"], range(4)))
    ended(hub.api, job_id)
    assert len(hub.good.requests) == paid + 2
    again = submit(hub.api, **request)
    assert again != job_id
    assert hub.api.delete(f"{JOBS}/{job_id}").json()["message_code"] == "job_can_not_be_updated"
    campaign_id = ended(hub.api, again)["status"]["benchmarks"][0]["campaign_id"]
    hub.api.ok("DELETE", f"{JOBS}/{again}", params={"hard_delete": True})
    assert [hub.api.get(path).status_code for path in (f"{JOBS}/{again}", f"{CAMPAIGNS}/{campaign_id}")] == [404, 404]


def test_a_refused_job_leaves_nothing(hub):
    def refusal(api, *arguments, **fields):
        response = api.post(JOBS, json=submission(*arguments, **fields), headers={"X-Global-Transaction-Id": "t"})
        assert response.json()["trace"] == "t" and KEY not in response.text
        return response.status_code, response.json()["message_code"]

    invalid, before = (400, "request_validation_failed"), len(hub.api.ok("GET", CAMPAIGNS)["campaigns"])
    assert refusal(hub.api, benchmarks=[BATTERY, POLYMER | {"id": "none"}]) == (400, "resource_does_not_exist")
    assert refusal(hub.api, benchmarks=[]) == invalid
    for parameters in ({"repeats": 0}, {"unconfined": True}, {"banks": ["/"]}, {"agent": "cmd:true"}, {"limit": -1}):
        assert refusal(hub.api, benchmarks=[BATTERY, POLYMER | {"parameters": parameters}]) == invalid
    assert refusal(hub.api, {"name": "good", "url": hub.stuck.url(), "auth_secret": "good"}) == invalid
    assert refusal(hub.api, {"name": "good", "auth_secret": KEY}) == invalid
    assert refusal(hub.member, {"name": "other", "url": hub.good.url()}) == (403, "forbidden")
    assert refusal(Api(hub.url)) == (401, "unauthorized")
    assert hub.api.get(JOBS, params={"status": "done"}).json()["message_code"] == "query_parameter_invalid"
    assert len(hub.api.ok("GET", CAMPAIGNS)["campaigns"]) == before


def test_a_member_uses_a_stored_key_and_keeps_the_job_private(hub):
    chosen = hub.member.ok("POST", "/api/evaluations/question-sets", json={"name": "Mine", "question_ids": ["melt"]})
    lower = {"primary_score": {"metric": "pass_rate", "lower_is_better": True}}
    benchmarks = [{"id": f"lab.set.{chosen['set_id']}", "provider_id": "lab"} | lower]
    job_id = submit(hub.member, {"name": "good-1", "url": hub.good.url(), "auth_secret": "good"}, benchmarks=benchmarks)
    results = ended(hub.member, job_id)["results"]
    assert results["benchmarks"][0]["test"]["pass"] and results["test"]["score"] == 1
    assert hub.good.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert hub.api.get(f"{JOBS}/{job_id}").json()["message_code"] == "resource_not_found"
    assert chosen["set_id"] not in hub.api.get("/api/v1/evaluations/providers").text


def test_a_benchmark_that_cannot_start_fails_with_its_reason(hub):
    job = ended(hub.api, submit(hub.api, "locked", benchmarks=[BATTERY, POLYMER | {"parameters": {"agent": "noop"}}]))
    assert job["status"]["state"] == "partially_failed" and "test" not in job["results"]
    assert "Wrong key" in job["status"]["benchmarks"][0]["error_message"]["message"]


def test_an_accepted_job_survives_a_kill(assay, tmp_path):
    bank = write_bank(tmp_path / "lab")
    with ModelServer(["42"], check_reply=Reply("OK", delay=100)) as model:
        with assay.serve("--bank", bank, ASSAY_WORKERS=1) as plane:
            job_id = submit(plane.api, {"name": "m", "url": model.url()}, benchmarks=[BATTERY, POLYMER])
            plane.process.kill()
        model.check_reply = "OK"
        with assay.serve("--bank", bank, ASSAY_WORKERS=1) as plane:
            job = ended(plane.api, job_id)
        assert job["status"]["state"] == "completed", job["status"]["message"]
        assert job["results"]["test"]["score"] == 0.75
        assert len(model.requests) == 3


def test_an_equal_submission_is_told_so_and_runs_again_after_a_failure(hub):
    request = submission("noop")
    first, second = (hub.api.ok("POST", JOBS, json=request) for _ in range(2))
    assert ["No new job" in one["status"]["message"]["message"] for one in (first, second)] == [False, True]
    request = submission("locked")
    failed = submit(hub.api, **request)
    eventually(lambda: hub.api.ok("GET", JOBS, params={"name": request["name"], "status": "failed"})["items"])
    assert submit(hub.api, **request) != failed


def test_overrides_of_a_collection_and_one_report_of_the_ended_job(hub):
    override = POLYMER | {"weight": 9, "pass_criteria": {"threshold": 0.5}}
    collection = {
        "id": "lab.release",
        "benchmarks": [override, BATTERY | {"parameters": {"agent": "noop", "limit": 1}}],
    }
    job_id = submit(hub.api, collection=collection, experiment={"name": "Overridden"})
    eventually(lambda: "mlflow_experiment_url" in hub.api.ok("GET", f"{JOBS}/{job_id}")["results"])
    battery, polymer = (results := ended(hub.api, job_id)["results"])["benchmarks"]
    assert results["test"] == {"score": (3 * 0 + 9 * 0.5) / 12, "threshold": 0.8, "pass": False}
    assert [(one["test"]["threshold"], one["test"]["pass"]) for one in (battery, polymer)] == [
        (0.6, False),
        (0.5, True),
    ]
    for wrong in (BATTERY | {"id": "lab.all"}, BATTERY | {"test_data_ref": {"s3": {}}}):
        assert hub.api.post(JOBS, json=submission(collection=collection | {"benchmarks": [wrong]})).status_code == 400
    # By the time a later job has been reported, a second report of this one would have been too.
    later = submit(hub.api, "noop", experiment={"name": "Overridden"})
    eventually(lambda: later in hub.tracked.read_text())
    assert sum(job_id in line for line in hub.tracked.read_text().splitlines()) == 1


def test_asking_for_a_job_that_nothing_attends_starts_it(hub):
    job_id = submit(hub.api, "locked")
    campaign_id = ended(hub.api, job_id)["status"]["benchmarks"][0]["campaign_id"]
    checks = len(hub.locked.checks)
    with closing(sqlite3.connect(Home(hub.assay.home).database, timeout=60)) as db:
        jobs = JobRow.__tablename__
        eventually(lambda: db.execute(f"select unstarted from {jobs} where job_id = ?", [job_id]).fetchall() == [(0,)])
        # As a control plane leaves it that is killed just after accepting it.
        with db:
            db.execute(f"update {jobs} set unstarted = 1 where job_id = ?", [job_id])
            db.execute(f"update {CampaignRow.__tablename__} set error = null where campaign_id = ?", [campaign_id])
    assert ended(hub.api, job_id)["status"]["state"] == "failed" and len(hub.locked.checks) > checks
