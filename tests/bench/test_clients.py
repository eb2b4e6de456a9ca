"""What existing clients do: the session-only flow, MatCreator's calls, and publishing to banks."""

import json
import re
import socket
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import pytest

from assay_core.submission import MAX_ARTIFACT_BYTES, MAX_META_BYTES
from tests.support.banks import question, simple_bank, write_question
from tests.support.processes import BenchApi, bench_server, eventually

OPEN = ["--allow-token-registration", "--allow-bank-management"]
FAMILIES = ["/banks", "/question-banks"]
FROM_A_LONG_NAME = {"from_sql": {"file": "x" * 300 + ".csv", "query": "SELECT 1"}}
WITH_DATA = {"data_files": [{"key": "table", "path": "raw/in.csv"}]}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    root = tmp_path_factory.mktemp("clients")
    bank = simple_bank(root / "official", 2)
    checks = {"value": ("exact_match", {"value": 42}), "file": ("artifact_exists", {"value": "out.txt"})}
    write_question(bank, question("files", checks), data={"raw/in.csv": "1,2\n"})
    write_question(bank, question("quick", {"time": ("duration_budget", {"value": 1})}))
    with bench_server(root / "store", bank, flags=OPEN) as server:
        yield server


@pytest.fixture
def user(bench):
    return bench.new_user()


def new_session(api):
    return {"session_id": api.ok("POST", "/sessions", json={"model_name": "a-model"})["session_id"]}


def publish(api, bank_path, document, files=None):
    text = document if isinstance(document, str) else json.dumps(document)
    parts = [("question", (None, text)), *(("data_files", item) for item in (files or {}).items())]
    return api.post(f"{bank_path}/questions", files=parts)


def test_the_server_describes_itself(bench):
    info = bench.anonymous.ok("GET", "/")
    assert info.items() >= {"api": "mat-bench", "guide": "/guide", "token_registration": True}.items()
    assert "X-API-Token" in bench.anonymous.get("/guide").text
    assert "/submit/{question_id}" in bench.anonymous.get("/docs").text
    assert "scoring_checklist" in bench.anonymous.ok("GET", "/question.schema.json")["properties"]


def test_sessions_are_listed_newest_first(user):
    made = [new_session(user)["session_id"] for _ in range(3)]
    assert [one["session_id"] for one in user.ok("GET", "/sessions", params={"limit": 2})] == made[:0:-1]
    assert user.post("/sessions", json={}).status_code == 422
    assert user.post("/runs", params={"session_id": "S0"}).status_code == 404


@pytest.mark.parametrize("body", [r'{"question_ids": ["\ud800"]}', r'{"repeat_of": "\ud800"}'])
def test_half_a_character_is_refused(user, body):
    headers = {"Content-Type": "application/json"}
    assert user.post("/runs", params=new_session(user), headers=headers, content=body).status_code == 422


def test_a_session_alone_takes_one_submission_to_a_fetched_question(bench, user):
    session = new_session(user)

    def submit(api, question_id="files"):
        parts = {"meta": (None, '{"answer": "42"}'), "any": ("out.txt", "done")}
        return api.post(f"/submit/{question_id}", params=session, files=parts)

    assert (submit(user).status_code, submit(user, "nothing").status_code) == (400, 404)
    assert bench.anonymous.get("/questions/files").status_code == 422
    assert bench.anonymous.get("/questions/files", params={"session_id": "S0"}).status_code == 404
    assert bench.anonymous.get("/questions/nothing", params=session).status_code == 404
    opened = bench.anonymous.ok("GET", "/questions/files", params=session)
    assert opened.keys() == {"id", "bank_id", "capability", "domain", "intent", "prompt", "tags", "data_files"}
    assert (submit(bench.anonymous).status_code, submit(bench.new_user()).status_code) == (401, 403)

    receipt = submit(user).json()
    assert [receipt[key] for key in ("attempt_id", "job_id", "run_id", "status")] == [None, None, None, "grading"]
    assert submit(user).status_code == 409
    assert user.submit({"run_id": session["session_id"]}, "files", "42").status_code == 404
    eventually(lambda: user.get("/results/files", params=session).status_code == 200)
    [result] = user.ok("GET", "/results/files", params=session)
    assert result["passed"] and user.ok("GET", "/results", params=session)["weighted_pass_rate"] == 1


def test_fetching_again_does_not_restart_a_sessions_clock(bench, user):
    session, starts = new_session(user), []
    for _ in range(2):
        bench.anonymous.ok("GET", "/questions/q0", params=session)
        starts.append(user.ok("GET", f"/runs/{session['session_id']}/tasks/q0")["started_at"])
    assert starts[0] == starts[1]


def test_matcreators_run(bench):
    api = BenchApi(bench.url, bench.anonymous.ok("POST", "/token")["token"])
    catalog = bench.anonymous.ok("GET", "/questions", params={"q": "files", "offset": 0, "limit": 500})
    session = new_session(api)
    created = api.post("/runs", params=session, json={"question_ids": [entry["id"] for entry in catalog]})
    run = created.json()
    assert (created.status_code, run["question_ids"], run["model_name"]) == (201, ["files"], "a-model")
    [entry] = api.ok("GET", f"/runs/{run['run_id']}/tasks")
    assert (entry["position"], entry["status"]) == (0, "activated")
    [file] = api.ok("GET", f"/runs/{run['run_id']}/tasks/files")["data_files"]
    assert bench.anonymous.get(f"/questions/files/data/{file['filename']}").text == "1,2\n"

    receipt = api.submit(run, "files", "41", {"out.txt": "x"}, num_turns=2, is_error=False, usage={}, tool_calls=[])
    assert re.fullmatch("A[0-9a-f]{32} J[0-9a-f]{32}", "{attempt_id} {job_id}".format(**receipt.json()))
    job = api.finished_job(receipt)
    assert (job["status"], job["error"]) == ("completed", "")
    assert datetime.fromisoformat(job["updated_at"]).utcoffset() == timedelta(0)
    assert api.ok("GET", "/results", params=session)["results"] == [
        {
            "question_id": "files",
            "capability": ["scientific_reasoning"],
            "domain": "agnostic",
            "run_status": "completed",
            "passed_count": 1,
            "total_count": 2,
            "overall_weighted_score": 0.5,
        }
    ]


def test_refused_submissions(user):
    run = user.open_run("q0")
    key, in_run = {"Idempotency-Key": "k"}, {"run_id": run["run_id"]}
    assert user.post("/submit/q0", headers=key).status_code == 400
    assert user.post("/submit/q0", headers=key, params=in_run | new_session(user)).status_code == 403
    assert user.post("/submit/q1", headers=key, params=in_run).status_code == 404
    for body in ({"json": {"answer": "42"}}, {"data": {"meta": "{"}}, {"data": {"meta": "[]"}}):
        assert user.post("/submit/q0", headers=key, params=in_run, **body).status_code == 400
    cut_short = b'--b\r\nContent-Disposition: form-data; name="meta"\r\n\r\n{"answer": "42"}'
    multipart = key | {"Content-Type": "multipart/form-data; boundary=b"}
    assert user.post("/submit/q0", headers=multipart, params=in_run, content=cut_short).status_code == 400
    # What an HTTP library sends for a form without files.
    receipt = user.post("/submit/q0", headers=key, params=in_run, data={"meta": '{"answer": "42"}'})
    assert user.finished_job(receipt)["result"]["passed"]
    assert [user.submit(run, "q0", "7").status_code for _ in range(20)] == [200] * 19 + [409]


def test_a_reported_duration_is_not_believed(user):
    run = user.open_run("quick")
    user.grade("q0", "42")  # takes more than the question's millisecond
    job = user.finished_job(user.submit(run, "quick", "done", duration_ms=1, active_ms=1))
    assert job["result"]["passed"] is False


@pytest.mark.parametrize(
    ("part", "limit"), [('name="f"; filename="big"', MAX_ARTIFACT_BYTES), ('name="meta"', MAX_META_BYTES)]
)
def test_an_upload_is_refused_before_it_ends(bench, user, part, limit):
    head = (
        f"POST /bench/submit/q0?run_id={user.open_run('q0')['run_id']} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
        f"X-API-Token: {user.headers['X-API-Token']}\r\nIdempotency-Key: k\r\nContent-Length: {4 * limit}\r\n"
        f"Content-Type: multipart/form-data; boundary=b\r\n\r\n--b\r\nContent-Disposition: form-data; {part}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", urlsplit(bench.url).port), timeout=60) as connection:
        connection.sendall(head.encode() + bytes(limit + 1000))
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_matcreator_finds_its_bank_after_a_conflict(bench, user):
    body = {"bank_id": "user-first.last", "display_name": "Mine"}
    assert [user.post("/banks", json=body).status_code for _ in range(2)] == [201, 409]
    [own] = user.ok("GET", "/banks")["banks"]
    assert (own["bank_id"], own["display_name"]) == ("user-first.last", "Mine")
    assert bench.new_user().ok("GET", "/banks") == {"banks": []}
    assert bench.anonymous.get("/banks").status_code == 401


def test_the_originals_bank_routes(bench, user):
    bank = user.ok("POST", "/question-banks", json={"name": " Thin films (2nd)! ", "description": "Sputtered"})
    assert (bank["bank_id"], bank["source"], bank["description"]) == ("Thin_films_2nd", "custom", "Sputtered")
    for body in ({"name": " "}, {"name": "Thin films 2nd"}, {"name": "x", "bank_id": "../x"}, {"name": "official"}):
        assert user.post("/question-banks", json=body).status_code == 400
    listed = {one["bank_id"]: one for one in bench.anonymous.ok("GET", "/question-banks")}
    assert list(listed) == sorted(listed) and "owner" not in listed["Thin_films_2nd"]
    assert [listed["official"][key] for key in ("source", "created_at", "question_count")] == ["official", None, 4]
    assert bench.anonymous.get("/question-banks/nothing").status_code == 404


@pytest.mark.parametrize(("made_at", "published_at"), [FAMILIES, FAMILIES[::-1]])
def test_both_families_share_one_store_and_a_bank_is_its_tokens(bench, user, made_at, published_at):
    name = made_at.strip("/")
    user.ok("POST", made_at, json={"bank_id": name, "name": name})
    path, document = f"{published_at}/{name}", question(name, **WITH_DATA)
    files = {"raw/in.csv": "3,4\n", "solution.py": "print(42)"}
    other = bench.new_user()
    assert publish(other, path, document, files).status_code == 403
    assert publish(user, f"{published_at}/official", document, files).status_code == 403
    assert publish(user, f"{published_at}/nothing", document, files).status_code == 404

    reply = publish(user, path, document, files)
    assert (reply.status_code, reply.json()["id"], reply.json()["question_id"]) == (201, name, name)
    assert bench.anonymous.ok("GET", f"/question-banks/{name}")["question_ids"] == [name]
    assert bench.anonymous.get(f"/questions/{name}/data/table").text == "3,4\n"
    assert bench.anonymous.get(f"/questions/{name}/data/solution.py").status_code == 404
    assert other.grade(name, "42")["passed"]
    expected = [api.grade(name, "7")["criteria_results"]["value"]["expected"] for api in (user, other, bench.operator)]
    assert "42" in expected[0] and expected[1:] == [None, None]


@pytest.mark.parametrize(
    ("document", "files", "status", "words"),
    [
        ("{", {}, 400, "not JSON"),
        ("[]", {}, 422, "mapping"),
        (question("a.b"), {}, 400, "id holds only"),
        (question("q0"), {}, 400, "in use"),
        (question("new", **WITH_DATA), {}, 400, "raw/in.csv"),
        (question("new", data_files=[{"key": "k", "path": "../x"}]), {}, 400, "relative"),
        (question("new"), {"../x": "x"}, 400, "relative"),
        (question("new"), {"a": "x", "a/b": "x"}, 400, "a/b"),
        (question("new"), {"a/" * 41 + "b": "x"}, 400, "folders deep"),
        (question("new"), {"question.yaml/a": "x"}, 400, "question.yaml"),
        (question("new"), {"question.yml": "id: other"}, 400, "question.yaml"),
        (question("new"), {"big": MAX_ARTIFACT_BYTES + 1}, 413, "25 MiB"),
        (question("new", domain="cooking"), {}, 422, "domain"),
        (question("new", {"value": ("numerical_range", None)}), {}, 422, "never be scored"),
        (question("new", {"value": ("exact_match", {"value": FROM_A_LONG_NAME})}), {}, 422, "is missing"),
        (question("new", questions=[question("other")]), {}, 422, "one question at a time"),
    ],
)
def test_a_refused_question_leaves_nothing(bench, document, files, status, words):
    bench.operator.post("/banks", json={"bank_id": "refusals"})
    files = {name: bytes(content) if isinstance(content, int) else content for name, content in files.items()}
    reply = publish(bench.operator, "/banks/refusals", document, files)
    assert (reply.status_code, words in reply.json()["detail"]) == (status, True), reply.text
    assert [path.name for path in (bench.store / "question_banks/refusals").iterdir()] == ["bank.yaml"]


def test_custom_banks_outlive_a_restart_and_give_way_to_official_ones(tmp_path):
    with bench_server(tmp_path / "store", simple_bank(tmp_path / "a"), flags=OPEN) as bench:
        user = bench.new_user()
        for bank_id, question_id in (("mine", "kept"), ("mine", "b0"), ("b", "hidden")):
            user.post("/banks", json={"bank_id": bank_id})
            assert publish(
                user, f"/banks/{bank_id}", question(question_id, **WITH_DATA), {"raw/in.csv": "5"}
            ).is_success
        created_at = user.ok("GET", "/question-banks/mine")["created_at"]
        catalog_hash = user.open_run("kept")["catalog_hash"]
    with bench_server(tmp_path / "store", simple_bank(tmp_path / "b", prefix="b"), flags=[]) as bench:
        user = BenchApi(bench.url, user.headers["X-API-Token"])
        [own] = user.ok("GET", "/banks")["banks"]
        assert (own["bank_id"], own["created_at"], own["question_count"]) == ("mine", created_at, 1)
        assert {entry["id"]: entry["bank_id"] for entry in user.ok("GET", "/questions")} == {"b0": "b", "kept": "mine"}
        assert user.open_run("kept")["catalog_hash"] == catalog_hash
        assert user.open_run()["warnings"] == ["b is left out", "b0 is left out"]
        for refusal in (user.post("/banks", json={"bank_id": "x"}), publish(user, "/banks/mine", question("x"))):
            assert refusal.status_code == 403 and "--allow-bank-management" in refusal.text
        assert bench.anonymous.post("/token").status_code == 403
