"""Turns on the benchmark server, and the arithmetic of their rates."""

import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.protocol import CriterionResult, Grade, TurnResult
from assay_core.question import Question
from bench_server.frozen import FrozenQuestion
from bench_server.grading.turns import questions_by_turn
from control_plane.analysis.turns import pool_turns
from tests.support.banks import question, write_question
from tests.support.model_server import ModelServer
from tests.support.processes import Assay, bench_server, with_model


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, document = tmp_path_factory.mktemp("turns"), question("talk", follow_ups=["And now, pelican?"])
    document["scoring_checklist"][0]["turn"] = 2
    with bench_server(folder / "store", write_question(folder / "bank", document)) as running:
        yield running


def test_a_question_of_one_turn_keeps_the_version_it_had_without_these_fields():
    frozen = FrozenQuestion(question=Question.model_validate(question("plain")))
    added = {"question": {"follow_ups": True, "scoring_checklist": {"__all__": {"turn"}}}}
    without = frozen.model_dump_json(exclude_defaults=True, exclude=added)
    assert frozen.version == hashlib.sha256(without.encode()).hexdigest()


def test_a_judge_reads_no_later_turn():
    frozen = FrozenQuestion(question=Question.model_validate(question("long", follow_ups=["Second.", "Third."])))
    tasks = [turn.question.human_prompt_seed for turn in questions_by_turn(frozen)]
    assert [("Second." in task, "Third." in task) for task in tasks] == [(False, False), (True, False), (True, True)]


def test_a_campaign_that_would_not_get_the_later_turns_is_refused_before_any_call(server, tmp_path):
    with ModelServer(["42"]) as model:
        token = server.anonymous.ok("POST", "/token")["token"]
        assay = Assay(tmp_path / "home", MAT_BENCH_SERVER_URL=server.url, MAT_BENCH_TOKEN=token)
        refusal = assay("run", "--questions", "talk", *with_model(model), expect=2).stderr
    assert "keeps the later turns of talk" in refusal
    assert model.requests == model.checks == []


def test_later_turns_are_kept_from_an_ordinary_token(server):
    user, owner = server.new_user(), server.operator
    run, own_run = user.open_run("talk"), owner.open_run("talk")
    for path in (f"/runs/{run['run_id']}/tasks/talk", f"/runs/{run['run_id']}/tasks", "/questions/talk/preview"):
        assert "pelican" not in str(user.ok("GET", path))
    assert owner.ok("GET", f"/runs/{own_run['run_id']}/tasks/talk")["follow_ups"] == ["And now, pelican?"]

    assert user.submit(run, "talk", turns=[{}, {"answer": "42"}]).status_code == 403
    assert user.grade("talk", "42")["overall_weighted_score"] == 0
    assert owner.grade("talk", turns=[{}, {"answer": "42"}])["overall_weighted_score"] == 1
    for turns in ([{}, {}, {}], [{"files": {"a": "unsent"}}], [{"files": {"../a": "sent"}}]):
        assert owner.submit(own_run, "talk", files={"sent": b"1"}, turns=turns).status_code == 400


@given(st.lists(st.lists(st.lists(st.booleans(), min_size=1, max_size=3), min_size=1, max_size=5), min_size=1))
def test_every_turn_counts_once_whatever_its_conversation(conversations):
    def grade(turns):
        results = {
            f"{number}-{index}": CriterionResult(criterion_id="c", passed=passed, reason="", turn=number)
            for number, turn in enumerate(turns, 1)
            for index, passed in enumerate(turn)
        }
        return Grade.model_construct(
            criteria_results=results, turns=[TurnResult(turn=number + 1) for number in range(len(turns))]
        )

    verdicts = [all(turn) for turns in conversations for turn in turns]
    rates = pool_turns([grade(turns) for turns in conversations])
    assert (rates.passed, rates.turns, rates.rate) == (sum(verdicts), len(verdicts), sum(verdicts) / len(verdicts))
