"""Scripted conversations through both servers, the built-in agent and its sandbox."""

import json

import pytest
import yaml

from tests.support.banks import question, write_question
from tests.support.docs import example
from tests.support.model_server import ModelServer, Reply, bash
from tests.support.processes import CAMPAIGNS, Assay, eventually

NUDGE = "That is off. Look again, pelican."
FILE = ("text_file_regex", {"value": {"filename": "out.txt", "pattern": "^42$"}})
ANSWER = ("numerical_range", {"value": 42, "tolerance": 0})
TWO_CALLS = ("turn_budget", {"value": 2})


def conversation(name, turns, follow_ups):
    checks = {f"{key}{number}": check for number, turn in enumerate(turns, 1) for key, check in turn.items()}
    document = question(name, checks, follow_ups=follow_ups)
    for criterion in document["scoring_checklist"]:
        criterion["turn"] = int(criterion["id"][-1])
        criterion["capability"] = "data_handling" if criterion["id"].startswith("file") else None
    return document


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    bank = tmp_path_factory.mktemp("conversations") / "bank"
    both = {"answer": ANSWER, "file": FILE, "calls": TWO_CALLS}
    write_question(bank, conversation("nudged", [both, both, {"answer": ANSWER}], [NUDGE, "Say it once more."]))
    documented = yaml.safe_load(example("conversations.md", "yaml"))
    return write_question(bank, documented, private={"solution.py": example("conversations.md", "python")})


@pytest.fixture(scope="module")
def plane(bank):
    with Assay(bank.parent / "home").serve("--bank", bank, ASSAY_WORKERS=1) as plane:
        yield plane


def launch(plane, model, questions=("nudged",), **options):
    return plane.api.launch(question_ids=questions, model_name="openai/scripted", base_url=model.url(), **options)


def passed(attempt):
    return {name for name, result in attempt["result"]["criteria_results"].items() if result["passed"]}


def test_a_nudge_earns_the_earlier_turn_nothing(plane):
    search = "grep -rls 'peli[c]an' . ~ /tmp; env | grep 'peli[c]an'; echo 41 > out.txt"
    with ModelServer([bash(search), "41", bash("echo 42 > out.txt"), "42", ""]) as model:
        campaign = plane.api.settled(launch(plane, model))

    [attempt] = campaign["attempts"]
    # The last turn said nothing, and does not inherit the answer before it.
    assert passed(attempt) == {"calls1", "answer2", "file2", "calls2"}
    assert attempt["score"] == pytest.approx(4 / 7)
    assert [NUDGE in json.dumps(request.body) for request in model.requests] == [False, False, True, True, True]
    assert "/" not in model.requests[1].tool_results[0]
    turns = campaign["result_summary"]["turns"]
    assert (turns["passed"], turns["turns"]) == (1, 3)
    assert turns["by_capability"] == {"data_handling": {"passed": 1, "turns": 2, "rate": 0.5}}
    assert "Turns passed: 1/3 (33.3%)" in plane.assay("show", campaign["campaign_id"]).stdout
    assert "33.3%" in plane.api.get(f"/campaigns/{campaign['campaign_id']}").text
    assert "turn 2" in plane.api.get(f"/campaigns/{campaign['campaign_id']}/attempts/1").text


def test_a_file_that_is_deleted_later_still_counts_and_a_limit_fails_the_rest(plane):
    with ModelServer([bash("echo 42 > out.txt"), "42", bash("rm out.txt; ln -s /tmp .turns")]) as model:
        campaign = plane.api.settled(launch(plane, model, max_turns=3))

    [attempt] = campaign["attempts"]
    assert (passed(attempt), attempt["cause"]) == ({"answer1", "file1", "calls1"}, "agent_limit")
    turns = campaign["result_summary"]["turns"]
    assert (turns["passed"], turns["turns"], turns["truncated"], turns["not_reached"]) == (1, 3, 1, 1)


def test_a_conversation_resumes_in_the_middle_of_a_turn(plane):
    script, refused = [bash("echo 41 > out.txt"), "41", bash("echo 42 > out.txt"), "42", "42"], []

    def reply(request):
        if request.turn == 3 and not refused:
            refused.append(request)
            return Reply("Bad key", status=401)
        return script[request.turn]

    with ModelServer(reply) as model:
        campaign_id = launch(plane, model)
        assert plane.api.settled(campaign_id)["status"] == "paused"
        plane.api.ok("POST", f"{CAMPAIGNS}/{campaign_id}/resume", json={})
        eventually(lambda: plane.api.campaign(campaign_id)["status"] == "completed")

    [attempt] = plane.api.campaign(campaign_id)["attempts"]
    assert attempt["resumed"]
    assert passed(attempt) == {"calls1", "answer2", "file2", "calls2", "answer3"}
    assert [request.turn for request in model.requests] == [0, 1, 2, 3, 3, 4]
    assert json.dumps(model.requests[-1].body).count(NUDGE) == 1


@pytest.mark.parametrize(("agent", "score"), [("reference", 1), ("noop", 0)])
def test_the_baselines_hold_the_documented_conversation(plane, agent, score):
    summary = plane.api.settled(plane.api.launch(question_ids=["remeasured_density"], agent=agent))["result_summary"]
    assert (summary["mean_score"], summary["turns"]["rate"], summary["turns"]["turns"]) == (score, score, 2)
    assert summary["turns"]["not_reached"] == 0


def test_an_adk_folder_converses(plane, tmp_path):
    (tmp_path / "talker").mkdir()
    (tmp_path / "talker/agent.py").write_text("from google.adk import Agent\nroot_agent = Agent(name='talker')")
    with ModelServer(["41", "42", "43"]) as model:
        [attempt] = plane.api.settled(launch(plane, model, agent=f"adk:{tmp_path / 'talker'}"))["attempts"]
    assert passed(attempt) == {"calls1", "answer2", "calls2"}, attempt["error"]
    assert [NUDGE in json.dumps(request.body) for request in model.requests] == [False, True, True]


def test_bank_check_names_the_turn_that_doing_nothing_passes(plane, tmp_path):
    write_question(tmp_path / "bank", conversation("idle", [{"answer": ANSWER}, {"answer": ANSWER}], ["Is it 42?"]))
    write_question(tmp_path / "bank", conversation("short", [{"answer": ANSWER}, {"answer": ANSWER}], []))
    report = plane.assay("bank", "check", tmp_path / "bank", expect=1).stdout
    assert "idle turn 2 is passed by doing nothing" in report
    assert "idle turn 1" not in report
    assert "grades turn 2, but the last turn is 1" in report
