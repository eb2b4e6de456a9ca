"""Runs outlive their bank, and grading jobs outlive their server and their verifier's process."""

import shutil
import signal

import psutil

from tests.support.banks import question, simple_bank, write_question
from tests.support.processes import bench_server, eventually


def verifier_processes(bench):
    return psutil.Process(bench.process.pid).children()


def test_a_run_is_untouched_by_editing_or_deleting_its_bank(tmp_path):
    bank = write_question(tmp_path / "bank", question("q"), data={"in.txt": "old"})
    with bench_server(tmp_path / "store", bank) as bench:
        run = bench.operator.open_run("q")
        write_question(bank, question("q", {"value": ("exact_match", {"value": 7})}), data={"in.txt": "new"})
        assert bench.operator.open_run(bank_paths=[str(bank)])["catalog_hash"] != run["catalog_hash"]
    shutil.rmtree(bank)
    with bench_server(tmp_path / "store", simple_bank(tmp_path / "other")) as bench:
        assert bench.operator.get(f"/runs/{run['run_id']}/tasks/q/data/in.txt").text == "old"
        assert bench.operator.finished_job(bench.operator.submit(run, "q", "42"))["result"]["passed"]


def test_a_restart_finishes_open_jobs(tmp_path):
    bank = simple_bank(tmp_path / "bank", 3)
    with bench_server(tmp_path / "store", bank, flags=["--grading-workers", 1]) as bench:
        api = bench.operator
        api.grade("q0", "42")
        [worker] = verifier_processes(bench)
        worker.suspend()
        run = api.open_run()
        receipts = [api.submit(run, question_id, "42") for question_id in run["question_ids"]]
        jobs = [f"/grading-jobs/{receipt.json()['job_id']}" for receipt in receipts]
        eventually(lambda: [api.ok("GET", job)["status"] for job in jobs] == ["running", "queued", "queued"])
        assert api.get("/results/q1").status_code == 202
        bench.process.kill()
        worker.kill()
    with bench_server(tmp_path / "store", bank) as bench:
        assert [bench.operator.finished_job(receipt)["result"]["passed"] for receipt in receipts] == [True] * 3


def test_a_verifier_that_dies_costs_one_criterion_and_can_be_retried(tmp_path):
    checks = {name: ("exact_match", {"value": 42}) for name in ("first", "second")}
    with bench_server(tmp_path / "store", write_question(tmp_path / "bank", question("q", checks))) as bench:
        api = bench.operator
        api.grade("q", "42")
        [worker] = verifier_processes(bench)
        worker.suspend()
        receipt = api.submit(api.open_run("q"), "q", "42")
        path = f"/grading-jobs/{receipt.json()['job_id']}"
        eventually(lambda: api.ok("GET", path)["status"] == "running")
        assert api.ok("GET", path, params={"wait": 0.05})["status"] == "running"
        worker.send_signal(signal.SIGKILL)

        job = api.finished_job(receipt)
        verdicts = {key: result["passed"] for key, result in job["result"]["criteria_results"].items()}
        assert (job["status"], verdicts) == ("failed", {"first": None, "second": True})
        assert job["result"]["overall_weighted_score"] is None and "died" in job["error"]
        api.ok("POST", f"{path}/retry")
        assert api.finished_job(receipt)["result"]["overall_weighted_score"] == 1
