"""The docs' agent behind a real `adk api_server`, with a scripted model."""

import subprocess
from contextlib import suppress
from types import SimpleNamespace

import httpx2
import pytest

from control_plane.attempt.agents.remote_events import ending_of
from tests.support.banks import question, write_question
from tests.support.docs import example
from tests.support.model_server import ModelServer, Reply, call
from tests.support.processes import BIN, CAMPAIGNS, Api, Assay, clean_environment, eventually, reserved_port

ANSWER = ("numerical_range", {"value": 3, "tolerance": 0})
FILE = ("text_file_regex", {"value": {"filename": "out/count.txt", "pattern": "^3$"}})
COUNT = call("count_lines", {"source": "inputs/rows.csv", "target": "out/count.txt"})
NO_RETRY = {"x-should-retry": "false"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = tmp_path_factory.mktemp("remote")
    (root / "agents/counter").mkdir(parents=True)
    (root / "agents/counter/agent.py").write_text(example("remote-agents.md", "python"))
    checks, data = {"answer": ANSWER, "file": FILE}, {"rows.csv": "a\nb\nc\n"}
    write_question(root / "bank", question("count", checks), data)
    talk = question("talk", checks | {"later": FILE}, follow_ups=["Save it too."])
    talk["scoring_checklist"][2]["turn"] = 2
    write_question(root / "bank", talk, data)
    (root / "home").mkdir()
    (root / "home/config.yaml").write_text("prices: {remote: {input: 1000, output: 0}}")
    with ModelServer([]) as model, (root / "adk.log").open("w") as log, reserved_port() as port:
        # The agent's model is on loopback, and nothing may look for cloud credentials.
        environment = clean_environment(
            HOME=root, OPENAI_API_KEY="none", OPENAI_BASE_URL=model.url(), NO_GCE_CHECK="true"
        )
        command = [BIN / "adk", "api_server", "--host", "127.0.0.1", "--port", str(port), "agents"]
        with subprocess.Popen(
            command, cwd=root, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        ) as adk:
            try:
                with Assay(root / "home").serve("--bank", root / "bank") as plane:
                    server = Api(url := f"http://127.0.0.1:{port}")

                    def is_up():
                        assert adk.poll() is None, (root / "adk.log").read_text()
                        with suppress(httpx2.TransportError):
                            return server.get("/list-apps").is_success

                    eventually(is_up)
                    yield SimpleNamespace(api=plane.api, home=root / "home", model=model, url=url, server=server)
            finally:
                adk.kill()


def launch(lab, script, name="count", **options):
    lab.model.script, lab.model.requests = script, []
    return lab.api.launch(agent=f"remote:{lab.url}", question_ids=[name], **options)


def attempt_of(lab, script, name="count", **options):
    [attempt] = lab.api.settled(launch(lab, script, name, **options))["attempts"]
    return attempt


def test_inputs_artifacts_state_and_usage_travel(lab):
    attempt = attempt_of(lab, [COUNT, "There are 3."])

    assert (attempt["score"], attempt["answer"]) == (1, "There are 3."), attempt["error"]
    assert (attempt["usage"]["prompt_tokens"], attempt["usage"]["completion_tokens"]) == (20, 10)
    assert attempt["cost_usd"] == pytest.approx(0.02)
    workspace = lab.home / attempt["workspace_path"]
    events = (workspace.parent / "events.jsonl").read_text()
    assert '"author":"counter"' in events and '"tool_name":"count_lines"' in events
    name = events.partition("Session ")[2].split()[0]
    state = lab.server.ok("GET", f"/apps/counter/users/{name}/sessions/{name}")["state"]
    assert state == {"agent_mode": "bench", "benchmark_mode": True, "custom_workdir": str(workspace)}


def test_it_converses_and_a_late_artifact_earns_the_first_turn_nothing(lab):
    results = attempt_of(lab, ["3", COUNT, "Saved."], "talk")["result"]["criteria_results"]
    assert {name: result["passed"] for name, result in results.items()} == {
        "answer": True,
        "file": False,
        "later": True,
    }


def test_at_the_turn_limit_what_it_left_is_graded(lab):
    attempt = attempt_of(lab, [COUNT, "3"], max_turns=1)
    assert (attempt["status"], attempt["cause"], attempt["score"]) == ("completed", "agent_limit", 0.5)


def test_an_exception_in_its_tool_is_the_agents_fault(lab):
    attempt = attempt_of(lab, [call("count_lines", {"source": "missing", "target": "x"})])
    assert (attempt["cause"], attempt["score"]) == ("agent_error", 0)
    assert "AttributeError" in attempt["error"]


def test_an_outage_of_its_model_has_no_score_and_a_bounded_number_of_tries(lab):
    attempt = attempt_of(lab, [COUNT, Reply("Down", status=503, headers=NO_RETRY)])
    assert (attempt["cause"], attempt["score"]) == ("infrastructure", None)
    assert sum(request.turn == 0 for request in lab.model.requests) == 3


def test_the_time_limit_and_cancel_end_a_run(lab):
    assert attempt_of(lab, [Reply("3", delay=200)], timeout_seconds=1)["status"] == "timed_out"
    campaign_id = launch(lab, [Reply("3", delay=200)])
    eventually(lambda: lab.model.requests)
    lab.api.ok("POST", f"{CAMPAIGNS}/{campaign_id}/cancel")
    assert lab.api.settled(campaign_id)["status"] == "cancelled"


def test_the_spending_cap_pauses_the_campaign(lab):
    campaign = lab.api.settled(launch(lab, [COUNT], max_cost_usd=0.015))
    assert campaign["status"] == "paused"
    assert "$0.02 spent" in campaign["error"]


def test_a_wrong_url_is_refused_before_the_start(lab):
    with reserved_port() as port:
        closed = f"http://127.0.0.1:{port}"
        for url, message in [(closed, "Cannot reach"), (f"{lab.url}/apps/other", "serves counter")]:
            request = {"agent": f"remote:{url}", "question_ids": ["count"]}
            response = lab.api.post(CAMPAIGNS, params={"start": True}, json=request)
            assert response.is_error and message in response.text


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        ("ServerError: 503 UNAVAILABLE. {}", "outage"),
        ("APIConnectionError: Connection error.", "outage"),
        ("RateLimitError: Error code: 429 - insufficient_quota", "model_refused"),
        ("BadRequestError: Error code: 400 - maximum context length", "context_full"),
        ("LlmCallsLimitExceededError: Max number of llm calls", "turn_limit"),
        ("ValueError: 503 rows", "agent_crashed"),
    ],
)
def test_an_error_gets_its_cause(error, ending):
    assert ending_of(error) == ending
