"""`mat-bench serve` with three judges, one in each wire format."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.jury.scripts import OUTAGE, boundary_of, by_provider, ruling, says
from tests.support.banks import question, write_question
from tests.support.model_server import PROVIDERS, Reply
from tests.support.processes import bench_server

KEY = "sk-the-judges-key"
SECRET = "8675309"
JUDGES = [f"{provider}/judge" for provider in PROVIDERS]


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    checks = {
        "value": ("numerical_range", {"value": 42, "tolerance": 0}),
        "judged": ("llm_binary_judge", {"value": f"The code is {SECRET}."}),
    }
    document = question("q", checks)
    document["scoring_checklist"][1]["criterion"] = f"The report gives {SECRET}."
    bank = write_question(tmp_path_factory.mktemp("jury") / "demo", document, data={"raw/input.csv": "1,2\n"})
    return write_question(bank, question("cif", {"cif": ("checkcif_no_a_alerts", {"value": "a.cif"})}))


class Teapot(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(418)


@pytest.fixture(scope="module")
def checkcif_url():
    with HTTPServer(("127.0.0.1", 0), Teapot) as service:
        threading.Thread(target=service.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{service.server_port}/"
        service.shutdown()


@pytest.fixture(scope="module")
def bench(bank, model_server, checkcif_url):
    entries = [{"model": f"{name}/judge", "base_url": model_server.url(name), "api_key": KEY} for name in PROVIDERS]
    flags = ["--allow-token-registration", "--enable-checkcif", checkcif_url]
    with bench_server(bank.parent / "store", bank, flags=flags, MAT_BENCH_JUDGES=json.dumps(entries)) as server:
        yield server


def retried(user, job):
    return user.finished_job(user.post(f"/grading-jobs/{job['job_id']}/retry"))


def test_each_judge_sees_the_task_the_criterion_the_reference_and_the_fenced_work(bench, models):
    models.script = says("pass")
    files = {"out/report.md": "The code is unknown.", "renamed.csv": "1,2\n"}
    grade = bench.operator.grade("q", "It is 42.", files, tool_calls=[{"tool_name": "bash", "args": {"command": "ls"}}])
    assert (grade["overall_weighted_score"], grade["criteria_results"]["judged"]["flags"]) == (1, [])
    assert sorted(request.provider for request in models.requests) == sorted(PROVIDERS)
    for request in models.requests:
        prompt, boundary = request.prompt, boundary_of(request)
        assert all(text in prompt for text in ("six times seven", f"report gives {SECRET}", f"code is {SECRET}"))
        for work in (
            "It is 42.",
            'File "out/report.md", 20 bytes:\nThe code is unknown.',
            'File "renamed.csv", 4 bytes, an unchanged copy of an input file:\n1,2\n',
            '1. bash {"command": "ls"}\nreturned: ',
        ):
            assert f"<<<DATA {boundary}>>>\n{work}\n<<<END {boundary}>>>" in prompt


def test_the_majority_decides_and_every_vote_and_token_is_kept(bench, models):
    models.script = by_provider(
        openai=says("pass", reason="Close enough.", prompt_tokens=100),
        anthropic=says("fail", reason="No code.", prompt_tokens=200),
        gemini=says("fail", reason="None given.", prompt_tokens=300),
    )
    grade = bench.operator.grade("q", "42")
    assert (grade["overall_weighted_score"], grade["passed"]) == (0.5, False)
    assert [
        (vote["judge"], vote["passed"], vote["reason"]) for vote in grade["criteria_results"]["judged"]["votes"]
    ] == [
        ("openai/judge", True, "Close enough."),
        ("anthropic/judge", False, "No code."),
        ("gemini/judge", False, "None given."),
    ]
    assert [grade["judge_usage"][judge]["total_tokens"] for judge in JUDGES] == [105, 205, 305]


def test_an_outage_is_no_wrong_answer_and_a_retry_asks_only_the_missing_judge(bench, models):
    models.script = by_provider(openai=says("pass"), anthropic=says("fail"), gemini=OUTAGE)
    user = bench.new_user()
    job = user.finished_job(user.submit(user.open_run("q"), "q", "42"))
    grade = job["result"]
    assert job["status"] == "failed" and "gemini/judge is unreachable" in job["error"]
    assert (grade["run_status"], grade["overall_weighted_score"], grade["passed"]) == ("grading_error", None, None)
    assert [result["passed"] for result in grade["criteria_results"].values()] == [True, None]

    models.requests.clear()
    models.script = says("pass")
    job = retried(user, job)
    assert (job["status"], job["error"], job["result"]["overall_weighted_score"]) == ("completed", "", 1)
    assert [request.provider for request in models.requests] == ["gemini"]
    assert [job["result"]["judge_usage"][judge]["total_tokens"] for judge in JUDGES] == [15, 15, 15]


def test_self_judging_and_cuts_are_flagged(bench, models):
    models.script = says("pass")
    user = bench.new_user()

    def flags(answer="42", files=None, model_name="a-model", **meta):
        job = user.finished_job(user.submit(user.open_run("q", model_name=model_name), "q", answer, files, **meta))
        return job["result"]["criteria_results"]["judged"]["flags"]

    assert flags(model_name="gateway/anthropic/judge") == ["self_judged"]
    assert flags(truncated=True) == flags("word " * 5000) == ["answer_cut"]
    assert flags(files={"run.log": "line\n" * 9000}) == ["evidence_cut"]


@pytest.mark.parametrize(
    "script",
    [
        lambda request: ruling(request, "fail", f"It should give {SECRET}."),
        [f"I expected {SECRET}."],
        [Reply(f"Cannot process {SECRET} with {KEY}", status=400)],
    ],
    ids=["reason", "unreadable", "error"],
)
def test_only_the_banks_owner_reads_what_gives_the_answer_away(bench, models, script):
    models.script = script

    def readable_by(user):
        run = user.open_run("q")
        job = user.finished_job(user.submit(run, "q", "42"))
        results = [user.ok("GET", path, params={"run_id": run["run_id"]}) for path in ("/results", "/results/q")]
        return job, json.dumps([run, job, retried(user, job), results, user.ok("GET", "/")])

    job, text = readable_by(bench.new_user())
    assert [vote["judge"] for vote in job["result"]["criteria_results"]["judged"]["votes"]] == JUDGES
    assert SECRET not in text and KEY not in text and models.url("gemini") not in text
    job, text = readable_by(bench.operator)
    assert all(SECRET in vote["reason"] for vote in job["result"]["criteria_results"]["judged"]["votes"])
    assert KEY not in text
    assert not [path for path in bench.store.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_no_judge_is_paid_to_read_nothing(bench, models):
    models.script = says("pass")
    for grade in (
        bench.operator.grade("q"),
        bench.operator.grade("q", files={"input.csv": "1,2\n"}),
        bench.operator.grade("q", "42", run_status="timeout"),
    ):
        assert (grade["overall_weighted_score"], grade["judge_usage"]) == (0, {})
    assert not models.requests
    assert bench.operator.grade("q", files={"renamed.csv": "1,2\n"})["criteria_results"]["judged"]["passed"] is True


def test_a_job_left_ungraded_without_a_judge_is_finished_once_there_is_one(bank, models, tmp_path):
    with bench_server(tmp_path / "store", bank) as server:
        job = server.operator.finished_job(server.operator.submit(server.operator.open_run("q"), "q", "42"))
    assert job["result"]["overall_weighted_score"] is None and "--llm-judge" in job["error"]

    models.script = ['{"verdict": "pass", "reason": "As a judge of mat-bench replies."}']
    flags = ["--llm-judge", "vendor/judge", "--parallel-checklist-workers", 2]
    variables = {"MAT_BENCH_LLM_BASE_URL": models.url(), "MAT_BENCH_LLM_API_KEY": KEY}
    with bench_server(tmp_path / "store", bank, flags=flags, **variables) as server:
        assert retried(server.operator, job)["result"]["overall_weighted_score"] == 1
    (request,) = models.requests
    assert (request.body["model"], request.headers["authorization"]) == ("vendor/judge", f"Bearer {KEY}")


def test_the_checkcif_address_reaches_the_verifier(bench):
    grade = bench.operator.grade("cif", files={"a.cif": "_atom_site_fract_x"})
    assert "status 418" in grade["criteria_results"]["cif"]["reason"]
