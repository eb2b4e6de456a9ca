import threading
import time

import pytest

from tests.jury.scripts import OUTAGE
from tests.reliability.lab import names, question_of
from tests.support.model_server import ModelServer, Reply, bash
from tests.support.processes import GROWING_LIMITS, eventually


@pytest.mark.parametrize(
    "reply", [Reply("Incorrect API key", status=401), Reply("No such model", status=404), Reply(drop=True)]
)
def test_a_model_that_cannot_be_called_is_found_before_the_start(lab, reply):
    with ModelServer(["42"], check_reply=reply) as model:
        assert (reply.text or "Check that it runs") in lab.refusal(model)
    assert model.requests == []


def test_a_quota_spent_in_mid_run_pauses_after_a_few_calls_with_no_zero(lab):
    def script(request):
        spent = not paid and question_of(request) not in {"q0", "q1"} and request.turn
        return Reply("insufficient_quota", status=429) if spent else "42" if request.turn else bash("true")

    paid = False
    with ModelServer(script) as model:
        paused = lab.run(model, names(12), max_parallelism=2)
        assert paused["status"] == "paused" and "insufficient_quota" in paused["error"] and len(model.requests) <= 8
        assert {attempt["score"] for attempt in paused["attempts"]} == {1, None}
        paid = True
        summary = lab.go_on(paused, "resume")["result_summary"]
    assert (summary["passed"], summary["usage"]["total_tokens"]) == (12, 12 * 30)


def test_one_retry_after_holds_back_the_whole_campaign_and_uses_nobodys_time(lab):
    def script(request):
        arrivals.append(time.monotonic())
        if first.acquire(blocking=False):
            return Reply(status=429, headers={"Retry-After": wait})
        # So that the other lane's next call follows the rate limit.
        eventually(lambda: any("Trying again" in log.read_text() for log in logs() - earlier))
        return "42"

    def logs():
        return set(lab.assay.home.glob("evaluations/*/*/events.jsonl"))

    for wait in GROWING_LIMITS:
        arrivals, first, earlier = [], threading.Lock(), logs()
        with ModelServer(script) as model:
            campaign = lab.run(model, names(6), max_parallelism=2)
        assert campaign["result_summary"]["passed"] == 6 and min(arrivals[2:]) - min(arrivals) >= wait
        if (longest := max(attempt["active_ms"] for attempt in campaign["attempts"]) / 1000) < wait:
            break
    assert longest < wait


def test_the_last_retry_after_of_a_try_holds_for_the_next_try(lab):
    def script(request):
        arrivals.append(time.monotonic())
        return (
            OUTAGE
            if len(arrivals) < 7
            else Reply(status=429, headers={"Retry-After": "2"})
            if len(arrivals) == 7
            else "42"
        )

    arrivals = []
    with ModelServer(script) as model:
        assert lab.run(model, ["q0"])["result_summary"]["passed"] == 1
    assert arrivals[7] - arrivals[6] >= 2


def test_a_model_that_never_answers_leaves_no_score(lab):
    for limit in GROWING_LIMITS:
        with ModelServer([Reply("Too late.", delay=600)]) as model:
            [attempt] = lab.run(model, ["q0"], timeout_seconds=limit)["attempts"]
        if attempt["status"] != "timed_out":
            break
    assert (attempt["status"], attempt["cause"], attempt["score"]) == ("failed", "infrastructure", None)
    assert "stayed silent" in attempt["error"]


def test_a_model_that_stays_down_pauses_the_campaign_before_it_fails_them_all(lab):
    with ModelServer([OUTAGE]) as model:
        paused = lab.run(model, names(30), max_parallelism=4)
        summary = paused["result_summary"]
        assert (paused["status"], summary["scored"], summary["mean_score"]) == ("paused", 0, None)
        assert "HTTP 503" in paused["error"] and summary["by_status"]["queued"] > 10
        model.script = ["42"]
        assert lab.go_on(paused, "retry")["result_summary"]["passed"] == 30
