"""The REST API of one running `assay serve`."""

import threading

import pytest

from tests.support.banks import question, simple_bank, write_question
from tests.support.model_server import ModelServer, Reply, bash
from tests.support.processes import CAMPAIGNS, GROWING_LIMITS, Api, Assay, eventually


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    root = tmp_path_factory.mktemp("api")
    bank = simple_bank(root / "bank", 6)
    write_question(bank, question("twins"), data={"a/POSCAR": "first", "b/POSCAR": "second"})
    unusable = {"value": ("exact_match", {"value": 42}), "broken": ("text_file_regex", {"value": {"pattern": "("}})}
    write_question(bank, question("unusable", unusable))
    variables = {"MATCREATOR_EVALUATION_MAX_CONCURRENCY": 3, "OPENAI_API_KEY": "sk-the-servers-own"}
    with Assay(root / "home", **variables).serve("--bank", bank) as running:
        yield running


def launch(plane, model, *question_ids, **request):
    request = {"model_name": "openai/scripted", "base_url": model.url("openai"), **request}
    return plane.api.launch(question_ids=question_ids, **request)


def only_attempt(plane, script, question_id="q0", **request):
    with ModelServer(script) as model:
        campaign = plane.api.settled(launch(plane, model, question_id, **request))
    return campaign, campaign["attempts"][0]


def test_every_route_but_health_needs_sign_in(plane):
    stranger = Api(plane.url)
    routes = [
        (method, path) for path, item in plane.api.ok("GET", "/api/openapi.json")["paths"].items() for method in item
    ]
    assert len(routes) > 10
    answers = {
        path: stranger.request(method, path.replace("{", "").replace("}", "")).status_code for method, path in routes
    }
    assert answers.pop("/api/health") == 200
    assert set(answers.values()) == {401}
    assert stranger.get(CAMPAIGNS, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert plane.api.get(CAMPAIGNS, params={"user_id": "someone-else"}).status_code == 403
    assert plane.api.get(CAMPAIGNS, params={"user_id": "owner"}).status_code == 200


def test_the_catalog_is_paged(plane):
    page = plane.api.ok("GET", "/api/evaluations/catalog", params={"bank_id": "bank", "limit": 2, "offset": 1})
    assert ([entry["id"] for entry in page["questions"]], page["total"]) == (["q1", "q2"], 8)


def test_create_then_start(plane):
    request = {"agent": "reference", "question_ids": [" q1 ", "", "q0", "q1"], "repeats": 2}
    created = plane.api.post(CAMPAIGNS, json=request)
    assert (created.status_code, created.json()["status"]) == (201, "draft")
    path = f"{CAMPAIGNS}/{created.json()['campaign_id']}"
    assert plane.api.post(f"{path}/cancel").status_code == 409
    assert plane.api.ok("POST", f"{path}/start")["status"] == "active"
    assert plane.api.post(f"{path}/start").status_code == 422

    campaign = plane.api.settled(created.json()["campaign_id"])
    attempts = campaign["attempts"]
    assert (campaign["status"], campaign["baseline"], len(set(campaign["benchmark_run_ids"]))) == ("completed", True, 2)
    assert [(one["question_id"], one["repeat"]) for one in attempts] == [("q1", 0), ("q0", 0), ("q1", 1), ("q0", 1)]
    for field in ("workspace_path", "runtime_session_id", "idempotency_key", "grading_job_id"):
        assert len({attempt[field] for attempt in attempts}) == 4
    assert str(plane.assay.home) not in str(campaign)
    assert plane.api.post(f"{path}/cancel").status_code == 409


@pytest.mark.parametrize(
    "request_body",
    [{"question_ids": [" "]}, {"model_name": ""}, {"max_turns": 0}, {"agent": "other"}, {"base_url": "localhost"}],
)
def test_bad_requests_are_422(plane, request_body):
    body = {"model_name": "openai/m", "question_ids": ["q0"], **request_body}
    assert plane.api.post(CAMPAIGNS, json=body).status_code == 422


def test_an_unknown_question_fails_the_start(plane):
    campaign_id = plane.api.ok("POST", CAMPAIGNS, json={"agent": "noop", "question_ids": ["nope"]})["campaign_id"]
    refusal = plane.api.post(f"{CAMPAIGNS}/{campaign_id}/start")
    assert refusal.status_code == 422 and "nope" in refusal.json()["detail"]
    assert plane.api.campaign(campaign_id)["status"] == "failed"


def test_the_servers_key_does_not_go_to_a_url_that_a_request_names(plane):
    with ModelServer(["42"]) as model:
        assert plane.api.settled(launch(plane, model, "q0"))["status"] == "completed"
    assert "sk-the-servers-own" not in str([request.headers for request in model.requests])


def test_events_are_paged_with_none_skipped(plane):
    campaign, attempt = only_attempt(plane, [bash("cat inputs/a/POSCAR inputs/b/POSCAR"), "42"], "twins")
    path = f"{CAMPAIGNS}/{campaign['campaign_id']}/attempts/{attempt['attempt_id']}/events"
    events, after = [], 0
    while (page := plane.api.ok("GET", path, params={"after": after, "limit": 2}))["events"]:
        events, after = events + page["events"], page["latest_sequence"]
    assert [item["sequence"] for item in events] == list(range(1, attempt["result"]["runtime"]["num_events"] + 1))
    assert "firstsecond" in next(item["event"]["text"] for item in events if item["event"]["kind"] == "tool_result")


def test_a_wrong_answer_is_a_completed_zero(plane):
    campaign, attempt = only_attempt(plane, ["41"])
    assert (campaign["status"], attempt["score"], attempt["passed"], attempt["cause"]) == ("completed", 0, False, None)


def test_at_the_turn_limit_what_was_left_is_graded_and_flagged(plane):
    campaign, attempt = only_attempt(plane, [bash("true", text="So far 42.")], max_turns=2)
    assert (attempt["status"], attempt["cause"], attempt["truncated"]) == ("completed", "agent_limit", True)
    assert (attempt["score"], attempt["result"]["runtime"]["num_turns"]) == (1, 2)
    assert campaign["result_summary"]["truncated"] == 1


def test_a_timeout_is_a_zero_that_counts(plane):
    for limit in GROWING_LIMITS:
        campaign, attempt = only_attempt(plane, [bash("sleep 600", text="42")], timeout_seconds=limit)
        if attempt["usage"]["total_tokens"]:
            break
    assert (attempt["status"], attempt["cause"], attempt["score"]) == ("timed_out", "agent_limit", 0)
    assert (campaign["status"], campaign["result_summary"]["scored"]) == ("failed", 1)


def test_a_grader_fault_has_no_score_and_keeps_the_other_verdicts(plane):
    campaign, attempt = only_attempt(plane, ["42"], "unusable")
    assert (attempt["status"], attempt["cause"], attempt["score"], attempt["passed"]) == (
        "failed",
        "grader",
        None,
        None,
    )
    assert {key: one["passed"] for key, one in attempt["result"]["criteria_results"].items()} == {
        "value": True,
        "broken": None,
    }
    assert campaign["result_summary"]["mean_score"] is None and "unusable cannot be scored" in campaign["warnings"][0]


def test_a_model_outage_has_no_score(plane):
    outage = Reply("down", status=503, headers={"Retry-After": "0"})
    _, attempt = only_attempt(plane, [bash("true"), outage])
    assert (attempt["status"], attempt["cause"], attempt["score"]) == ("failed", "infrastructure", None)
    assert attempt["usage"]["total_tokens"] >= 15


class Gate:
    """A model that holds each attempt until it is let through, and so knows how many are running."""

    def __init__(self):
        self.passes = threading.Semaphore(0)
        self.arrived = []

    def __call__(self, request):
        self.arrived.append(request)
        self.passes.acquire(timeout=120)
        return "42"

    def open(self):
        self.passes.release(1000)


def test_both_caps_hold_and_a_serial_campaign_starves_nobody(plane):
    serial, wide = Gate(), Gate()
    questions = [f"q{n}" for n in range(6)]
    with ModelServer(serial) as serial_model, ModelServer(wide) as wide_model:
        first = launch(plane, serial_model, *questions, max_parallelism=1)
        eventually(lambda: serial.arrived)
        second = launch(plane, wide_model, *questions, max_parallelism=6)
        eventually(lambda: len(wide.arrived) == 2)
        eventually(lambda: plane.api.statuses(first) == ["running"] + ["queued"] * 5)
        eventually(lambda: plane.api.statuses(second) == ["running"] * 2 + ["queued"] * 4)
        assert len(wide.arrived) == 2
        wide.open()
        assert plane.api.settled(second)["status"] == "completed"
        assert len(serial.arrived) == 1
        serial.open()
        assert plane.api.settled(first)["status"] == "completed"


def test_cancel_keeps_what_is_graded_and_counts_what_was_spent(plane):
    def script(request):
        return "42" if "Prompt of q0" in str(request.body) else bash("touch started; sleep 600")

    with ModelServer(script) as model:
        campaign_id = launch(plane, model, "q0", "q1", "q2")
        eventually(lambda: list(plane.assay.home.glob(f"evaluations/{campaign_id}/*/workspace/started")))
        eventually(lambda: plane.api.statuses(campaign_id)[0] == "completed")
        plane.assay("cancel", campaign_id[:8])
        campaign = plane.api.settled(campaign_id)
    assert campaign["status"] == "cancelled"
    assert [(one["status"], one["score"], one["usage"]["total_tokens"]) for one in campaign["attempts"]] == [
        ("completed", 1, 15),
        ("cancelled", None, 15),
        ("cancelled", None, 0),
    ]
