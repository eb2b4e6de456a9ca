import threading

import pytest
from pytest import approx

from tests.evalhub.hub import JOBS, ended, submit
from tests.jury.scripts import says
from tests.regrade.desk import JUDGED, near, scores
from tests.support.banks import question
from tests.support.model_server import ModelServer
from tests.support.processes import CAMPAIGNS, eventually


def test_a_preview_changes_nothing_and_the_regrade_does_what_it_said(desk):
    for name in "abcd":
        desk.write(name, near(42), data={"in.txt": "old"})
    first, second = desk.run(), desk.run("42")
    desk.write("a", near(41), data={"in.txt": "old"})
    desk.write("b", near(41), data={"in.txt": "old"}, human_prompt_seed="Another prompt")
    desk.write("c", near(41), data={"in.txt": "new"})

    preview = desk.lab.assay.json("regrade", first["campaign_id"], "--preview")
    found = [[(c["question_id"], c["effect"], c["new_score"]) for c in one["changes"]] for one in preview["campaigns"]]
    assert found == [[("a", "flips", 1)], [("a", "flips", 0)]]
    assert desk.api.campaign(first["campaign_id"]) == first

    after = desk.lab.assay.json("regrade", first["campaign_id"])
    assert (scores(after), after["result_summary"]["mean_score"], after["regrade"]["flipped"]) == (
        [1, 0, 0, 0],
        0.25,
        1,
    )
    assert after["regrade"]["needs_new_run"] == {"b": "Its prompt has changed.", "c": "Its input in.txt has changed."}
    assert after["attempts"][1:] == first["attempts"][1:]
    old, new = first["attempts"][0], after["attempts"][0]
    assert all(new[key] == old[key] for key in ("usage", "cost_usd", "active_ms"))
    [earlier] = new["grade_history"]["earlier_grades"]
    assert earlier["score"] == 0 and earlier["version"] == old["question"]["version"] != new["question"]["version"]
    assert desk.regrade(first)["attempts"] == after["attempts"]
    assert desk.api.campaign(second["campaign_id"]) == second


def test_a_judge_is_paid_once_and_only_for_what_changed(desk):
    desk.write("a", JUDGED | near(42))
    campaign, calls = desk.run(), desk.lab.judge.requests
    desk.write("a", JUDGED | near(41) | {"clear": ("llm_binary_judge", None)})
    preview = desk.preview()
    assert (preview["judge_calls"], preview["judge_cost_usd"], len(calls)) == (1, approx(0.2), 1)
    assert preview["campaigns"][0]["changes"][0]["effect"] == "awaits_judges"

    assert (scores(desk.regrade(campaign, ask_judges_only=True)), len(calls)) == ([0.5], 2)
    preview = desk.preview()
    assert (preview["judge_calls"], preview["flips"]) == (0, 1)
    after = desk.regrade(campaign)
    assert (scores(after), len(calls), after["result_summary"]["judge_cost_usd"]) == ([1], 2, approx(0.4))


def test_a_fault_a_cancel_and_the_cap_lose_no_score_and_the_regrade_can_be_finished(desk):
    desk.write("a", near(41))
    campaign = desk.run(max_cost_usd=0.01)
    desk.write("a", JUDGED)
    capped = desk.regrade(campaign)
    assert "spending cap" in capped["regrade"]["error"] and not desk.lab.judge.requests

    desk.lab.judge_by(["I would rather not say."])
    faulted = desk.regrade(campaign, max_cost_usd=None)
    assert (scores(faulted), faulted["status"], faulted["regrade"]["state"]) == ([1], "completed", "unfinished")
    wasted = len(desk.lab.judge.requests)

    free = threading.Event()
    desk.lab.judge_by(lambda request: free.wait(120) and says("fail")(request))
    path = f"{CAMPAIGNS}/{campaign['campaign_id']}"
    desk.api.ok("POST", f"{path}/regrade")
    eventually(lambda: desk.lab.judge.requests)
    assert desk.api.post(f"{path}/regrade").status_code == 409
    desk.api.ok("POST", f"{path}/cancel")
    free.set()
    cancelled = desk.api.settled(campaign["campaign_id"])
    assert (scores(cancelled), cancelled["status"], cancelled["regrade"]["state"]) == ([1], "completed", "unfinished")

    after = desk.regrade(campaign)
    assert (scores(after), after["judges"], len(desk.lab.judge.requests)) == ([0], ["openai/wise"], 1)
    assert after["result_summary"]["judge_cost_usd"] == approx(0.2 * (wasted + 1))


@pytest.mark.parametrize(("cap", "state"), [(100, "failed"), (0.21, "cancelled")])
def test_cancelling_a_job_during_a_regrade_cancels_only_what_had_not_ended(desk, cap, state):
    desk.lab.judge_by(["I would rather not say."])
    parameters = {"limit": 1, "repeats": 3, "max_parallelism": 1, "max_cost_usd": cap}
    chosen = desk.api.ok("POST", "/api/evaluations/question-sets", json={"name": state, "question_ids": ["j0"]})
    benchmark = {"id": f"bank.set.{chosen['set_id']}", "provider_id": "bank", "parameters": parameters}
    with ModelServer(["42"]) as model:
        job_id = submit(desk.api, {"name": "scripted", "url": model.url()}, benchmarks=[benchmark])
        campaign_id = desk.api.ok("GET", f"{JOBS}/{job_id}")["status"]["benchmarks"][0]["campaign_id"]
        eventually(lambda: desk.api.campaign(campaign_id)["status"] in {"failed", "paused"})
    free = threading.Event()
    desk.lab.judge_by(lambda request: free.wait(120) and says("pass")(request))
    desk.api.ok("POST", f"{CAMPAIGNS}/{campaign_id}/regrade", json={"max_cost_usd": None})
    eventually(lambda: desk.lab.judge.requests)
    if state == "cancelled":
        # The cancel waits for this regrade, so the judge answers once the job is marked.
        threading.Thread(target=lambda: (ended(desk.api, job_id), free.set())).start()
    desk.api.ok("DELETE", f"{JOBS}/{job_id}")
    free.set()
    assert desk.api.settled(campaign_id)["status"] == ended(desk.api, job_id)["status"]["state"] == state


def test_an_override_sets_the_score_and_lasts_as_long_as_its_criterion(desk):
    desk.lab.judge_by(says("fail"))
    desk.write("a", JUDGED | near(41))
    campaign = desk.run()
    assert desk.override(campaign, "sound", True, reason=" ").status_code == 422
    assert "no criterion 'other'" in desk.override(campaign, "other", True).text
    assert desk.override(campaign, "sound", True).json()["score"] == 1
    assert desk.override(campaign, "sound", None).json()["score"] == 0.5
    said = desk.lab.assay("override", campaign["campaign_id"], 1, "sound", "pass", "--reason", "It is right.").stdout
    assert "1.000 (overridden)" in said
    agreement = desk.api.ok("GET", "/api/evaluations/jury-agreement")
    assert (agreement["agreed"], agreement["compared"], list(agreement["by_judge"])) == (0, 1, ["openai/wise"])

    desk.write("a", JUDGED | near(42))
    assert desk.preview()["campaigns"][0]["changes"][0]["new_score"] == 0.5
    after = desk.regrade(campaign)
    assert (scores(after), after["result_summary"]["overridden"]) == ([0.5], 1)

    desk.write("a", {"sound": ("llm_binary_judge", {"value": "A reference"})} | near(42))
    [attempt] = desk.regrade(campaign)["attempts"]
    assert (attempt["score"], attempt["overridden"]) == (0, False)
    assert [one["passed"] for one in attempt["grade_history"]["overrides"]] == [True, None, True, None]


def test_a_retried_grading_counts_earlier_judge_spend_once_against_the_cap(desk):
    desk.lab.judge_by(["I would rather not say."])
    for name in "ab":
        desk.write(name, JUDGED)
    before = desk.run()
    spent = before["result_summary"]["judge_cost_usd"] + before["result_summary"]["cost_usd"]
    desk.lab.judge_by(says("pass"))
    after = desk.lab.go_on(before, "retry", max_cost_usd=spent + 0.5)
    assert after["status"] == "completed"
    assert after["result_summary"]["judge_cost_usd"] == approx(before["result_summary"]["judge_cost_usd"] + 0.4)


def test_other_judges_give_no_verdict_until_the_offered_regrade(desk):
    desk.write("a", JUDGED)
    pair = {"baseline": desk.run()["campaign_id"]}
    with ModelServer(says("fail")) as strict, desk.judged_by(strict):
        pair["candidate"] = desk.run()["campaign_id"]
        gate = desk.api.ok("GET", "/api/evaluations/gate", params=pair)
        assert (gate["exit_code"], [one["kind"] for one in gate["comparison"]["obstacles"]]) == (3, ["judges"])
        for remedy in gate["remedies"]:
            assert scores(desk.lab.go_on(remedy, remedy["action"])) == [0]
    gate = desk.api.ok("GET", "/api/evaluations/gate", params=pair)
    assert (gate["exit_code"], gate["comparison"]["difference"]) == (0, 0)


def test_a_damaged_outcome_does_not_matter_once_the_server_has_the_submission(desk):
    desk.lab.judge_by(["I would rather not say."])
    desk.write("a", JUDGED)
    before = desk.run()
    [outcome] = desk.lab.assay.home.glob(f"*/{before['campaign_id']}/*/outcome.json")
    outcome.write_text('{"ending": "fini')
    desk.lab.judge_by(says("pass"))
    assert scores(desk.lab.go_on(before, "retry")) == [1]


def test_a_damaged_outcome_that_was_never_submitted_fails_one_attempt_which_can_be_retried(desk):
    desk.write("a", JUDGED)
    with ModelServer(["41"]) as model:
        paused = desk.lab.run(model, ["a"], banks=[str(desk.bank)], max_cost_usd=0.01)
        [outcome] = desk.lab.assay.home.glob(f"*/{paused['campaign_id']}/*/outcome.json")
        outcome.write_bytes(bytes(100))
        failed = desk.lab.go_on(paused, "resume", max_cost_usd=None)
        assert failed["status"] == "failed" and "outcome.json is damaged" in failed["attempts"][0]["error"]
        assert scores(desk.lab.go_on(failed, "retry")) == [1]


def test_a_conversation_is_regraded_by_turn_and_a_changed_turn_needs_a_new_run(desk):
    def write(value, follow_up):
        checks = JUDGED | near(value)
        checklist = [one | {"turn": turn} for turn, one in enumerate(question("a", checks)["scoring_checklist"], 1)]
        desk.write("a", checks, follow_ups=[follow_up], scoring_checklist=checklist)

    write(42, "Are you sure?")
    campaign = desk.run()
    write(41, "Are you sure?")
    after = desk.regrade(campaign)
    assert (scores(campaign), scores(after), len(desk.lab.judge.requests)) == ([0.5], [1], 1)
    assert after["result_summary"]["turns"]["passed"] == 2
    assert desk.override(campaign, "sound", False).is_success
    compared = desk.lab.assay.json("compare", campaign["campaign_id"], desk.run()["campaign_id"])
    assert any("overridden by hand in 1 of the baseline's" in warning for warning in compared["warnings"])
    write(42, "Really?")
    assert list(desk.regrade(campaign)["regrade"]["needs_new_run"]) == ["a"]
