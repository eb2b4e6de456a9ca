"""Other juries, other benchmark servers, and a control plane that is killed."""

import threading

import yaml
from pytest import approx

from tests.jury.scripts import says
from tests.regrade.desk import JUDGED, near, scores
from tests.support.banks import question, write_question
from tests.support.model_server import ModelServer
from tests.support.processes import CAMPAIGNS, Assay, bench_server, eventually, reserved_port


def configured(home, **settings):
    home.mkdir(exist_ok=True)
    (home / "config.yaml").write_text(yaml.safe_dump(settings))
    return Assay(home)


def test_a_regrade_by_a_new_jury_outlives_a_kill(tmp_path):
    bank = write_question(tmp_path / "bank", question("a", JUDGED), private={"solution.py": "print(42)"})
    free = threading.Event()
    with ModelServer(says("pass")) as old, ModelServer(lambda asked: free.wait(120) and says("fail")(asked)) as new:
        models = {
            name: {"model": f"openai/{name}", "base_url": one.url()} for name, one in (("old", old), ("new", new))
        }
        assay = configured(tmp_path / "home", models=models, judges=["old"])
        with assay.serve() as plane:
            campaign_id = plane.api.launch(agent="reference", banks=[str(bank)], all_questions=True)
            assert scores(plane.api.settled(campaign_id)) == [1]
            configured(assay.home, models=models, judges=["old", "new"])
            plane.api.ok("POST", f"{CAMPAIGNS}/{campaign_id}/regrade")
            eventually(lambda: new.requests)
            plane.process.kill()
        free.set()
        after = assay.json("regrade", campaign_id)
    assert (scores(after), after["judges"], len(old.requests)) == ([0], ["openai/old", "openai/new"], 1)
    assert [one["score"] for one in after["attempts"][0]["grade_history"]["earlier_grades"]] == [1]


def test_a_regrade_does_not_rank(tmp_path):
    bank = write_question(tmp_path / "bank", question("a", near(42)))
    with bench_server(tmp_path / "store", bank) as server:
        user = server.new_user()
        job = user.finished_job(user.submit(user.open_run("a"), "a", "42"))
        before = server.anonymous.ok("GET", server.url.replace("/bench", "/api/leaderboard"))
        path, [task] = f"/grading-jobs/{job['job_id']}/regrade", user.ok("GET", f"/runs/{job['run_id']}/tasks")
        again = user.finished_job(user.post(path, json={"version": task["version"]}))
        assert again["job_id"] != job["job_id"] and again["result"]["passed"]
        assert server.anonymous.ok("GET", server.url.replace("/bench", "/api/leaderboard")) == before
        assert server.new_user().post(path, json={"version": task["version"]}).status_code == 404
        assert user.post("/regrade-plans", json={"job_ids": [], "bank_paths": [str(bank)]}).status_code == 403


def test_a_server_with_only_the_originals_routes_is_sent_the_stored_files(desk, tmp_path):
    for name in "abc":
        desk.write(name, near(42), data={"in.txt": "old"})
    flags = ["--allow-token-registration", "--original-routes-only"]
    with reserved_port() as port, desk.graded_at(f"http://127.0.0.1:{port}/bench"):
        with bench_server(tmp_path / "store", desk.bank, flags=flags, port=port), ModelServer(["41"]) as model:
            campaign = desk.lab.run(model, list("abc"), max_parallelism=3)
        desk.write("a", near(41), data={"in.txt": "old"})
        desk.write("b", near(41), data={"in.txt": "old"}, human_prompt_seed="Another prompt")
        desk.write("c", near(41), data={"in.txt": "new"})
        with bench_server(tmp_path / "store", desk.bank, flags=flags, port=port):
            [preview] = desk.preview()["campaigns"]
            assert ([one["effect"] for one in preview["changes"]], preview["judge_cost_usd"]) == (["unknown"], None)
            desk.regrade(campaign, ask_judges_only=True)
            assert desk.preview()["flips"] == 1
            after = desk.regrade(campaign)
    assert (scores(after), list(after["regrade"]["needs_new_run"])) == (approx([1, 0, 0]), ["b", "c"])
