"""Faults that need a control plane of their own."""

import json
import subprocess
import threading
from pathlib import Path

import pytest

from tests.reliability.lab import names, question_of
from tests.support.banks import simple_bank
from tests.support.model_server import ModelServer, bash
from tests.support.processes import (
    BIN,
    CAMPAIGNS,
    OPERATOR_TOKEN,
    Api,
    ControlPlaneApi,
    await_url,
    bench_server,
    clean_environment,
    eventually,
    reserved_port,
    running,
)

pytestmark = pytest.mark.slow


def test_an_outage_of_the_benchmark_server_costs_no_agent_run(lab, tmp_path):
    def script(request):
        bench.process.kill()
        bench.process.wait()
        return "42"

    bank = simple_bank(tmp_path / "bank", 2)
    with ModelServer(script) as model, reserved_port() as port:
        try:
            with bench_server(tmp_path / "store", bank, port=port) as bench:
                settings = [f"server_url={bench.url}", f"token={OPERATOR_TOKEN}", "patience_seconds=0.5"]
                lab.assay("config", "set", *(f"benchmark.{setting}" for setting in settings))
                paused = lab.run(model, names(2))
            assert paused["status"] == "paused" and "Cannot reach the benchmark server" in paused["error"]
            assert [(one["answer"], one["score"]) for one in paused["attempts"]] == [("42", None), (None, None)]

            model.script = ["42"]
            with bench_server(tmp_path / "store", bank, port=port):
                assert lab.go_on(paused, "resume")["result_summary"]["passed"] == 2
        finally:
            lab.assay("config", "set", "benchmark.server_url=", "benchmark.token=", "benchmark.patience_seconds=")
    assert [question_of(request) for request in model.requests] == names(2)


def test_a_campaign_killed_while_it_starts_goes_on(assay, tmp_path):
    killed = threading.Event()
    flags = ["--bank", simple_bank(tmp_path / "bank"), "--model", "openai/scripted", "--base-url"]
    with ModelServer(["42"]) as model:
        reply_to = model.reply_to
        model.reply_to = lambda request: (reply_to(request), killed.wait(120))[0]
        with assay.background("run", *flags, model.url()) as run:
            eventually(lambda: model.checks)
            run.kill()
        killed.set()
        with assay.serve() as plane:
            [campaign] = plane.api.ok("GET", CAMPAIGNS)["campaigns"]
            assert plane.api.settled(campaign["campaign_id"])["result_summary"]["passed"] == 1


def test_a_restart_goes_on_with_the_rights_that_an_owner_has_now(assay, tmp_path):
    stopped, bank = threading.Event(), simple_bank(tmp_path / "bank")
    changes = {"stays": {}, "demoted": {"admin": False}, "disabled": {"disabled": True}}
    with ModelServer(lambda request: (stopped.wait(120), "42")[1]) as model:
        request = {"banks": [str(bank)], "all_questions": True, "model_name": "openai/x", "base_url": model.url()}
        with assay.serve() as plane:
            url = str(plane.api.base_url)
            for name, change in changes.items():
                account = {"name": name, "password": "long enough"}
                plane.api.ok("POST", "/api/users", json=account | {"admin": True})
                browser = Api(url)
                browser.post("/login", data=account)
                member = ControlPlaneApi(url, browser.ok("POST", "/api/tokens", json={})["token"])
                member.ok("PATCH", f"{CAMPAIGNS}/{member.launch(**request)}", json={"shared": True, "label": name})
                plane.api.ok("PATCH", f"/api/users/{name}", json={"admin": True} | change)
        stopped.set()
        with assay.serve() as plane:
            shared = plane.api.ok("GET", CAMPAIGNS, params={"shared": True})["campaigns"]
            now = {one["label"]: plane.api.settled(one["campaign_id"]) for one in shared}
    assert [now[name]["status"] for name in changes] == ["completed", "paused", "paused"]
    assert "Only an admin" in now["demoted"]["error"] and "is disabled" in now["disabled"]["error"]


def test_a_full_disk_pauses_the_campaign_and_costs_no_score(assay, tmp_path):
    assay.home.mkdir()
    mount = 'mount -t tmpfs -o size=24m,mode=700 tmpfs "$ASSAY_HOME" && exec "$@"'
    private = ["unshare", "--mount", *([] if Path("/proc/self").stat().st_uid == 0 else ["--map-root-user"])]
    private += ["sh", "-c", mount, "sh"]
    environment = clean_environment(**assay.variables)
    if subprocess.run(["env", *private, "true"], env=environment, capture_output=True).returncode:
        pytest.skip("no private mount can be made here")

    def script(request):
        if (question_of(request), request.turn) == ("q1", 0) and not filled:
            filled.append(subprocess.run(["cp", "/dev/zero", home / "filler"], capture_output=True))
        return "42" if request.turn else bash("head -c 100000 /dev/zero > out")

    filled, bank = [], simple_bank(tmp_path / "bank", 3)
    serve = [*private, BIN / "assay", "serve", "--port", "0", "--bench-port", "0", "--bank", bank]
    with running(serve, environment) as process, ModelServer(script) as model:
        home = Path(f"/proc/{process.pid}/root{assay.home}")
        api = api_of(process, home)
        campaign_id = api.launch(question_ids=names(3), model_name="openai/scripted", base_url=model.url())
        paused = api.settled(campaign_id)
        assert b"No space left" in filled[0].stderr
        assert paused["status"] == "paused" and "is full" in paused["error"]
        assert {attempt["score"] for attempt in paused["attempts"]} <= {1, None}

        (home / "filler").unlink()
        api.ok("POST", f"{CAMPAIGNS}/{campaign_id}/resume")
        assert api.settled(campaign_id)["result_summary"]["passed"] == 3
    assert [question_of(request) for request in model.requests].count("q0") == 2


def api_of(process, home):
    """No command can see the home in the server's own mount namespace."""
    await_url(process)
    address = json.loads((home / "server.json").read_text())
    return ControlPlaneApi(address["url"], address["token"])
