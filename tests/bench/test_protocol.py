"""The routes of `mat-bench serve`, over HTTP."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from assay_core.submission import MAX_ARTIFACT_BYTES
from tests.support.banks import question, write_question
from tests.support.processes import bench_server

SECRET = "8675309"


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    root = tmp_path_factory.mktemp("protocol")
    bank = root / "demo"
    write_question(bank, question("alpha", domain="alloy", tags=["dft", "bulk"], difficulty="easy"))
    write_question(bank, question("beta", domain="battery", tags=["dft"], intent="Lithium diffusivity"))
    checks = {
        "secret": ("numerical_range", {"value": int(SECRET), "tolerance": 0}),
        "nested": ("text_file_regex", {"value": {"filename": "b/out.txt", "pattern": "^bee$"}}),
    }
    private = {"solution.py": f"print({SECRET})", "SOURCE.md": SECRET}
    write_question(bank, question("files", checks), data={"raw/input.csv": "1,2\n"}, private=private)
    with bench_server(root / "store", bank) as server:
        yield server


@pytest.fixture
def user(bench):
    return bench.new_user()


def ids(bench, **filters):
    return [entry["id"] for entry in bench.anonymous.ok("GET", "/questions", params=filters)]


def test_the_catalog_is_a_sorted_bare_array_with_filters(bench):
    assert ids(bench) == ["alpha", "beta", "files"]
    assert ids(bench, domain="battery") == ids(bench, q=" LITHIUM ") == ["beta"]
    assert ids(bench, tags=["dft", "bulk"]) == ids(bench, difficulty="easy") == ["alpha"]
    assert ids(bench, offset=1, limit=1, bank_id="demo", capability="scientific_reasoning") == ["beta"]
    assert ids(bench, task_type="end_to_end_research") == []
    assert bench.anonymous.get("/questions", params={"limit": 501}).status_code == 422


def test_a_page_has_totals_and_facets(bench):
    page = bench.anonymous.ok("GET", "/questions", params={"paged": True, "domain": "alloy", "tags": "dft"})
    assert (page["total"], page["facets"]["domain"]) == (1, ["alloy", "battery"])
    assert page["facet_counts"]["tags"] == {"bulk": 1, "dft": 1}


def test_tokens_are_needed_and_stored_hashed(bench, user):
    token = user.headers["X-API-Token"]
    assert re.fullmatch("[0-9a-f]{64}", token)
    assert bench.anonymous.get("/sessions").status_code == 401
    assert bench.anonymous.get("/sessions", headers={"X-API-Token": "0" * 64}).status_code == 401
    assert user.ok("GET", "/sessions") == []
    assert not [path for path in bench.store.rglob("*") if path.is_file() and token.encode() in path.read_bytes()]


def test_a_run_keeps_the_order_given_and_applies_filters_then_the_limit(user):
    run = user.open_run("files", "beta", "alpha", tags=["dft"], limit=1)
    assert run["question_ids"] == ["beta"]
    assert re.fullmatch(r"R\d{8}_\d{6}_[0-9a-f]{8}", run["run_id"])
    assert re.fullmatch(r"S\d{8}_\d{6}_[a-z0-9]{6}", run["session_id"])
    assert user.ok("GET", f"/runs/{run['run_id']}")["catalog_hash"] == user.open_run("beta")["catalog_hash"]
    assert user.open_run()["question_ids"] == ["alpha", "beta", "files"]


@pytest.mark.parametrize(
    ("selection", "words"),
    [({"question_ids": ["alpah"]}, "Did you mean alpha"), ({"domain": "polymer"}, "empty"), ({"limit": -1}, "limit")],
)
def test_a_bad_selection_is_422(user, selection, words):
    response = user.post("/runs", params={"session_id": user.open_run()["session_id"]}, json=selection)
    assert response.status_code == 422 and words in response.text


def test_only_the_operator_may_name_a_folder(bench, user):
    body = {"bank_paths": [str(bench.store.parent / "demo")]}
    assert user.post("/runs", params={"session_id": user.open_run()["session_id"]}, json=body).status_code == 403
    assert len(bench.operator.open_run(**body)["question_ids"]) == 3


def test_another_tokens_things_are_closed(bench, user):
    run = user.open_run("alpha")
    job = user.submit(run, "alpha", "42").json()["job_id"]
    other = bench.new_user()
    assert other.post("/runs", params={"session_id": run["session_id"]}).status_code == 403
    for path in ("", "/tasks", "/tasks/alpha"):
        assert other.get(f"/runs/{run['run_id']}{path}").status_code == 403
    assert other.submit(run, "alpha", "42").status_code == 403
    assert other.get(f"/grading-jobs/{job}").status_code == 404
    assert other.get("/results/alpha", params={"run_id": run["run_id"]}).status_code == 403
    assert other.ok("GET", "/results") == {"total": 0, "results": []}


def test_the_first_fetch_starts_the_clock(user):
    path = f"/runs/{user.open_run('alpha')['run_id']}/tasks/"
    task = user.ok("GET", path + "alpha")
    assert task["prompt"].startswith("Prompt of alpha")
    assert user.ok("GET", path + "alpha")["started_at"] == task["started_at"]
    assert user.get(path + "beta").status_code == 404


def test_only_declared_files_are_served(user):
    task = f"/runs/{user.open_run('files')['run_id']}/tasks/files"
    assert user.ok("GET", task)["data_files"] == [{"key": "file0", "path": "raw/input.csv", "filename": "input.csv"}]
    for route in (task, "/questions/files"):
        for name in ("file0", "raw/input.csv", "input.csv"):
            assert user.get(f"{route}/data/{name}").text == "1,2\n"
        for name in ("question.yaml", "solution.py", "SOURCE.md", "raw/%2e%2e/SOURCE.md"):
            assert user.get(f"{route}/data/{name}").status_code == 404


def test_solutions_and_expected_values_are_for_the_banks_owner(bench, user):
    def seen_by(api):
        run = api.open_run("files")
        task = f"/runs/{run['run_id']}/tasks"
        job = api.finished_job(api.submit(run, "files", "It is 7."))
        pages = [task, f"{task}/files", "/results", "/results/files", "/questions"]
        return api.get(f"{task}/files/solution"), str(job) + "".join(api.get(page).text for page in pages)

    solution, everything = seen_by(user)
    assert solution.status_code == 403 and SECRET not in everything.replace(",", "") and "Criterion" not in everything
    solution, everything = seen_by(bench.operator)
    assert SECRET in solution.text and SECRET in everything.replace(",", "")


def test_paths_are_kept_and_each_submission_is_graded_alone(user):
    run = user.open_run("files")
    right = user.finished_job(user.submit(run, "files", SECRET, {"a/out.txt": "ay", "b/out.txt": "bee"}))["result"]
    assert (right["overall_weighted_score"], right["passed"], right["run_status"]) == (1, True, "completed")
    later = user.finished_job(user.submit(run, "files", SECRET))["result"]
    assert (later["overall_weighted_score"], later["criteria_results"]["nested"]["passed"]) == (0.5, False)
    assert user.ok("GET", "/results/files", params={"run_id": run["run_id"]}) == [later]


def test_a_receipt_that_waits_carries_the_job_as_it_is_stored(user):
    params = {"run_id": user.open_run("alpha")["run_id"], "wait": 60}
    form = {"meta": (None, '{"answer": "42"}')}
    first, again = (
        user.ok("POST", "/submit/alpha", params=params, headers={"Idempotency-Key": "k"}, files=form) for _ in range(2)
    )
    assert first["job"] == user.ok("GET", f"/grading-jobs/{first['job_id']}") and first["job"]["result"]["passed"]
    assert (again["job_id"], again["status"], "job" in again) == (first["job_id"], "completed", False)


def test_one_key_makes_one_submission_even_at_once(user):
    run = user.open_run("alpha")
    with ThreadPoolExecutor(8) as pool:
        receipts = [reply.json() for reply in pool.map(lambda _: user.submit(run, "alpha", "42", key="k"), range(8))]
    assert len({receipt["job_id"] for receipt in receipts}) == 1
    assert sum(not receipt["idempotent_replay"] for receipt in receipts) == 1
    attempt = user.ok("GET", f"/runs/{run['run_id']}/attempts/{receipts[0]['attempt_id']}")
    assert attempt["idempotency_key"] == "k"


def test_a_refused_submission_does_not_use_up_its_key(user):
    run = user.open_run("alpha")
    refusal = user.submit(run, "alpha", "42", key="k", num_turns="many")
    assert refusal.status_code == 400 and "num_turns" in refusal.text
    assert user.finished_job(user.submit(run, "alpha", "42", key="k"))["result"]["passed"]


@pytest.mark.parametrize("name", ["/etc/out", "../out", "a/../../out", "a\\b"])
def test_paths_cannot_leave_the_submission(user, name):
    assert user.submit(user.open_run("alpha"), "alpha", "42", {name: "x"}).status_code == 400


def test_limits_on_uploads(user):
    run = user.open_run("alpha")
    assert user.submit(run, "alpha", "42", {"big": bytes(MAX_ARTIFACT_BYTES)}).status_code == 200
    assert user.submit(run, "alpha", "42", {"big": bytes(MAX_ARTIFACT_BYTES + 1)}).status_code == 413
    assert user.submit(run, "alpha", "42", {f"f{n}": "x" for n in range(100)}).status_code == 200
    assert user.submit(run, "alpha", "42", {f"f{n}": "x" for n in range(101)}).status_code == 413
    assert user.post("/submit/alpha", params={"run_id": run["run_id"]}).status_code == 400


def test_timeouts_score_zero_and_errors_are_graded(user):
    timed_out = user.grade("alpha", "42", run_status="TIMEOUT")
    assert (timed_out["run_status"], timed_out["overall_weighted_score"]) == ("timeout", 0)
    errored = user.grade("alpha", "42", is_error=True)
    assert (errored["run_status"], errored["overall_weighted_score"]) == ("error", 1)


def test_the_summary_is_over_the_runs_own_questions(user):
    run = user.open_run("alpha", "beta")
    user.finished_job(user.submit(run, "alpha", "42"))
    summary = user.ok("GET", "/results", params={"session_id": run["session_id"]})
    assert (summary["total"], summary["questions_passed"], summary["weighted_pass_rate"]) == (1, 1, 0.5)
    assert summary["results"][0]["capability"] == ["scientific_reasoning"]
    assert user.get("/results/beta").status_code == 404


def test_tool_calls_usage_and_a_private_file_reach_the_verifiers(bench, tmp_path):
    total = {"from_sql": {"file": "truth/runs.csv", "query": "SELECT sum(hours) FROM runs"}}
    checks = {
        "total": ("exact_match", {"value": total}),
        "route": ("tool_args_match", {"tool_name": "lookup", "tool_arg": "table", "value": "runs"}),
        "tokens": ("token_budget", {"value": {"max": 100}}),
        "time": ("duration_budget", {"value": {"max": 3_600_000}}),
    }
    bank = write_question(tmp_path / "bank", question("q", checks), private={"truth/runs.csv": "hours\n700\n31\n"})
    lookup = [{"tool_name": "lookup", "args": {"table": "runs"}}]
    run = bench.operator.open_run(bank_paths=[str(bank)])

    def failed(answer, tool_calls=lookup, tokens=100):
        receipt = bench.operator.submit(run, "q", answer, tool_calls=tool_calls, usage={"total_tokens": tokens})
        results = bench.operator.finished_job(receipt)["result"]["criteria_results"]
        return {name: result["passed"] for name, result in results.items() if not result["passed"]}

    assert failed("731 hours") == {}
    assert failed("7310 hours") == {"total": False}
    assert failed("731 hours", tool_calls=[{"tool_name": "guess"}]) == {"route": False}
    assert failed("731 hours", tokens=0) == {"tokens": False}
