"""The control plane with a server that lacks our additions, and with questions that need a judge."""

from tests.jury.scripts import says
from tests.support.banks import question, write_question
from tests.support.model_server import ModelServer, bash
from tests.support.processes import bench_server, with_model


def test_a_campaign_needs_only_the_originals_routes(assay, tmp_path):
    checks = {"value": ("exact_match", {"value": 42}), "file": ("artifact_exists", {"value": "out.txt"})}
    bank = write_question(tmp_path / "bank", question("right", checks), data={"raw/in.txt": "42"})
    write_question(bank, question("wrong", {"value": ("exact_match", {"value": 7})}))
    flags = ["--allow-token-registration", "--original-routes-only"]
    script = [bash("grep 42 inputs/in.txt > out.txt"), "42"]
    with bench_server(tmp_path / "store", bank, flags=flags) as bench, ModelServer(script) as model:
        campaign = assay.json("run", "--repeats", 2, *with_model(model), MAT_BENCH_SERVER_URL=bench.url)

        api = bench.operator
        run = api.open_run("right")
        assert api.finished_job(api.submit(run, "right", "42"))["result"] is None
        [criterion, _] = api.ok("GET", "/results/right")[0]["criteria_results"].values()
        assert criterion.keys() == {"criterion_id", "capability", "passed", "reason"}
        assert isinstance(api.ok("GET", "/questions", params={"paged": True}), list)
        for path in ("/banks", f"/runs/{run['run_id']}/tasks/right/data/in.txt"):
            assert api.get(path).status_code == 404
    scores = sorted((attempt["question_id"], attempt["score"]) for attempt in campaign["attempts"])
    assert (campaign["status"], scores) == ("completed", [("right", 1)] * 2 + [("wrong", 0)] * 2)


def test_a_judged_campaign_is_refused_until_a_judge_is_set(served, tmp_path):
    bank = write_question(tmp_path / "bank", question("judged", {"sound": ("llm_binary_judge", None)}))
    with ModelServer(["Because."]) as model, ModelServer(says("pass")) as judge:
        run = ["run", "--bank", bank, *with_model(model)]
        assert "assay config set judges=" in served(*run, expect=2).stderr
        assert model.requests == []

        entry = {"model": "anthropic/wise", "base_url": judge.url("anthropic"), "api_key": "the-judges-key"}
        served("config", "set", *(f"models.wise.{key}={value}" for key, value in entry.items()), "judges=wise")
        campaign = served.json(*run)
    [attempt], [request] = campaign["attempts"], judge.requests
    assert (attempt["score"], campaign["judges"]) == (1, ["anthropic/wise"])
    assert "Because." in str(request.body) and "the-judges-key" in str(request.headers)
    assert "the-judges-key" not in str([campaign, [vars(one) for one in model.requests]])
