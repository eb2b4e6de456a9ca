import threading

from pytest import approx

from tests.jury.scripts import OUTAGE, says
from tests.reliability.lab import names, question_of
from tests.support.model_server import ModelServer, Reply, bash
from tests.support.processes import CAMPAIGNS, eventually


def test_retry_redoes_only_the_unscored_and_keeps_their_earlier_tries(lab):
    def script(request):
        name = question_of(request)
        return bash("true") if not request.turn else OUTAGE if name in down else "41" if name == "q0" else "42"

    down = {"q3", "q7"}
    with ModelServer(script) as model:
        before = lab.run(model, names(10), max_parallelism=4)
        shown = lab.assay("show", before["campaign_id"]).stdout
        assert "7/10 of all attempts, 7/8 of the scored" in shown and "2 unscored" in shown
        assert (before["status"], before["result_summary"]["mean_score"]) == ("failed", 7 / 8)
        down = set()
        model.requests.clear()
        after = lab.assay.json("retry", before["campaign_id"])
    assert sorted((question_of(request), request.turn) for request in model.requests) == [("q3", 1), ("q7", 1)]
    for old, new in zip(before["attempts"], after["attempts"], strict=True):
        if old["score"] is None:
            [earlier] = new["earlier_tries"]
            assert (earlier["cause"], earlier["usage"]["total_tokens"]) == ("infrastructure", 15)
            assert (new["score"], new["cost_usd"], new["resumed"]) == (1, approx(0.04), True)
        else:
            assert new == old


def test_an_unreadable_judge_is_no_wrong_answer_and_only_the_grading_is_redone(lab):
    lab.judge_by(["I would rather not say."])
    with ModelServer(["Because."]) as model:
        before = lab.run(model, ["j0"])
    [attempt] = before["attempts"]
    assert (attempt["status"], attempt["cause"], attempt["score"]) == ("failed", "grader", None)
    # The agent's model is gone by now, and is not needed.
    lab.judge.script = says("pass")
    [again] = lab.go_on(before, "retry")["attempts"]
    assert (again["score"], again["usage"], again["grading_job_id"]) == (1, attempt["usage"], attempt["grading_job_id"])
    assert again["judge_tokens"] == 15 * len(lab.judge.requests)
    assert again["judge_cost_usd"] == approx(0.2 * len(lab.judge.requests))


def test_a_job_that_never_ends_is_not_awaited_for_ever(lab):
    free = threading.Event()
    lab.judge_by(lambda request: free.wait(120) and says("pass")(request))
    lab.assay("config", "set", "benchmark.grading_seconds=0.5")
    try:
        with ModelServer(["Because."]) as model:
            stuck = lab.run(model, ["j0"])
    finally:
        free.set()
        lab.assay("config", "set", "benchmark.grading_seconds=")
    assert [(one["cause"], one["score"]) for one in stuck["attempts"]] == [("grader", None)]
    assert lab.go_on(stuck, "retry")["result_summary"]["passed"] == 1


def test_a_cancelled_attempt_is_retried_from_its_last_step_and_a_running_campaign_is_not(lab):
    with ModelServer([bash("echo once >> ledger; sleep 600"), bash("cat ledger"), "42"]) as model:
        campaign_id = lab.launch(model, ["q0"])
        eventually(lambda: [path for path in lab.assay.home.glob(f"*/{campaign_id}/*/*/ledger") if path.read_text()])
        assert lab.api.post(f"{CAMPAIGNS}/{campaign_id}/retry").status_code == 409
        assert lab.api.post(f"{CAMPAIGNS}/{campaign_id}/resume", json={"max_cost_usd": 1}).status_code == 409
        lab.api.ok("POST", f"{CAMPAIGNS}/{campaign_id}/cancel")
        assert lab.go_on(lab.api.settled(campaign_id), "retry")["result_summary"]["passed"] == 1
    cut_off, ledger = model.requests[-1].tool_results
    assert "cut off" in cut_off and ledger == "once\n"


def test_a_rejected_request_starts_the_attempt_afresh_and_its_spend_stays(lab):
    replies = iter([bash("touch stale"), Reply("Something else", status=400), bash("ls"), "42"])
    with ModelServer(lambda request: next(replies)) as model:
        [attempt] = lab.run(model, ["q0"])["attempts"]
    assert (attempt["score"], attempt["usage"]["total_tokens"], attempt["result"]["artifacts"]) == (1, 45, [])
