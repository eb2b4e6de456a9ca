"""What ranks, what it adds up to, and who sees which part of it."""

import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.question import Question
from bench_server.catalog import Entry
from bench_server.frozen import FrozenQuestion
from bench_server.standings import Scope
from bench_server.store.history import Score
from tests.support.banks import question, simple_bank, write_question
from tests.support.processes import OPERATOR_TOKEN, bench_server, eventually
from tests.support.visitors import OPEN, Visitor, answer

SECRET = "8675309"


def equals(value):
    return ("numerical_range", {"value": value, "tolerance": 0})


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    root = tmp_path_factory.mktemp("leaderboard")
    bank = root / "demo"
    both = ["scientific_reasoning", "data_handling"]
    write_question(bank, question("plain", domain="alloy"))
    write_question(bank, question("halves", {"a": equals(1), "b": equals(2)}, domain="alloy", capabilities=both))
    write_question(bank, question("secret", {"value": equals(int(SECRET))}, domain="battery"))
    write_question(bank, question("judged", {"opinion": ("llm_binary_judge", None)}, domain="polymer"))
    with bench_server(root / "store", bank, flags=OPEN) as server:
        yield server


@pytest.fixture
def user(bench):
    return Visitor(bench).register()


def board(user, **query):
    """The user's own agents, by name."""
    standings = user.ok("GET", "/api/leaderboard", params=query)
    return {standing["agent_name"]: standing for standing in standings if standing["username"] == user.username}


def figures(tally):
    return tally["points"], tally["weighted_pass_rate"], tally["coverage"]


def test_points_mean_coverage_and_breakdowns(user):
    answer(user.new_agent("mixed"), {"plain": "42", "halves": "1", "secret": "0"})
    standing = board(user)["mixed"]
    assert figures(standing) == (1.5, 0.5, 0.75)
    assert (standing["questions_passed"], standing["evaluations"]) == (1, 3)
    assert {name: figures(tally) for name, tally in standing["by_domain"].items()} == {
        "alloy": (1.5, 0.75, 1),
        "battery": (0, 0, 1),
        "polymer": (0, None, 0),
    }
    assert {name: figures(tally) for name, tally in standing["by_capability"].items()} == {
        "data_handling": (0.5, 0.5, 1),
        "scientific_reasoning": (1.5, 0.5, 0.75),
    }
    rows = user.ok("GET", "/api/leaderboard/mixed/questions")
    assert [(row["question_id"], row["overall_weighted_score"], row["passed"]) for row in rows] == [
        ("halves", 0.5, False),
        ("plain", 1, True),
        ("secret", 0, False),
    ]


def test_only_the_first_submission_ranks(user):
    agent = user.new_agent("second thoughts")
    run = answer(agent, {"plain": "41", "halves": "1 and 2"})
    assert agent.finished_job(agent.submit(run, "plain", "42"))["result"]["passed"]
    assert agent.finished_job(agent.submit(run, "halves", "0"))["result"]["passed"] is False
    rows = user.ok("GET", "/api/leaderboard/second thoughts/questions")
    assert {row["question_id"]: row["overall_weighted_score"] for row in rows} == {"halves": 1, "plain": 0}
    submitted = user.ok("GET", f"/api/sessions/{run['session_id']}/questions")
    assert [row["first"] for row in submitted] == [True, True, False, False]


def test_repeated_runs_average_and_do_not_add_up(user):
    agent, seen = user.new_agent("again"), []
    for text in ["42", "42", "0", "42"]:
        answer(agent, {"plain": text})
        seen.append(board(user)["again"]["points"])
    assert seen == pytest.approx([1, 1, 2 / 3, 3 / 4])
    assert (board(user)["again"]["coverage"], board(user)["again"]["questions_passed"]) == (0.25, 0)


def test_a_baseline_does_not_rank(user):
    answer(user.new_agent("reference"), {"plain": "42"}, baseline=True)
    assert board(user) == {}
    assert [session["baseline"] for session in user.ok("GET", "/api/sessions")] == [True]


def test_what_could_not_be_graded_is_no_wrong_answer(user):
    answer(user.new_agent("unjudged"), {"plain": "42", "judged": "An opinion."})
    assert figures(board(user)["unjudged"]) == (1, 1, 0.25)


def test_a_session_only_submission_ranks(user):
    agent = user.new_agent("old client")
    session = {"session_id": agent.ok("POST", "/sessions", json={"model_name": "m"})["session_id"]}
    agent.ok("GET", "/questions/plain", params=session)
    agent.ok("POST", "/submit/plain", params=session, data={"meta": '{"answer": "42"}'})
    assert eventually(lambda: board(user))["old client"]["points"] == 1


def test_one_perfect_answer_does_not_lead_and_ties_share_a_rank(user):
    answer(user.new_agent("picky"), {"plain": "42"})
    answer(user.new_agent("picky too"), {"secret": SECRET})
    answer(user.new_agent("broad"), {"plain": "42", "halves": "1"})
    answer(user.new_agent("last"), {"halves": "1"})
    ranks = {name: standing["rank"] for name, standing in board(user).items()}
    assert ranks["broad"] < ranks["picky"] == ranks["picky too"] <= ranks["last"] - 2


def test_a_model_name_cannot_be_used_to_spoil_anothers_score(bench, user):
    for agent, text in [(bench.new_user(), "42"), (bench.new_user(), "0")]:
        answer(agent, {"plain": text}, model_name="maker/model")
    standings = [row for row in user.ok("GET", "/api/leaderboard") if row["agent_name"] == "maker/model"]
    assert [standing["points"] for standing in standings] == [1, 0]
    assert user.ok("GET", "/api/leaderboard/maker%2Fmodel/questions")[0]["passed"]


def test_a_custom_bank_has_a_leaderboard_of_its_own(user):
    def publish(*parts):
        agent.ok("PUT", "/banks/easy/questions?replace=true", data={"question": json.dumps(question(*parts))})

    agent = user.new_agent("author")
    agent.ok("POST", "/banks", json={"bank_id": "easy"})
    publish("easy1")
    answer(agent, {"easy1": "42"})
    assert board(user) == {}
    assert figures(board(user, bank_id="easy")["author"]) == (1, 1, 1)
    publish("easy2")
    assert figures(board(user, bank_id="easy")["author"]) == (1, 1, 0.5)
    publish("easy1", {"value": equals(43)})
    assert board(user, bank_id="easy") == {}


def test_reasons_are_for_the_submitter_and_expected_values_for_the_owner(bench, user):
    agents = {"wrong": user.new_agent("wrong"), "right": user.new_agent("right")}
    run = answer(agents["wrong"], {"secret": "1234567"})
    answer(agents["right"], {"secret": SECRET})
    ids = {name: standing["agent_id"] for name, standing in board(user).items()}
    owner, outsiders = Visitor(bench).with_token(OPERATOR_TOKEN), [Visitor(bench), Visitor(bench).register()]

    def read(visitor, path):
        page = visitor.get(path)
        assert page.status_code == 200
        return page.text

    for prefix in ["", "/api"]:
        wrong, right = (f"{prefix}/leaderboard/{ids[name]}/questions/secret" for name in ("wrong", "right"))
        assert SECRET in read(owner, wrong)
        assert "1234567" in read(user, wrong)
        assert SECRET not in read(user, wrong)
        for outsider in outsiders:
            assert "1234567" not in read(outsider, wrong)
            assert SECRET not in read(outsider, wrong) + read(outsider, right)
    for path in [f"/sessions/{run['session_id']}", f"/api/sessions/{run['session_id']}/questions"]:
        assert "1234567" in read(user, path)
        assert SECRET not in read(user, path)
        assert outsiders[1].get(path).status_code == 404


def test_a_restart_keeps_scores_except_on_an_edited_question(tmp_path):
    bank = simple_bank(tmp_path / "bank", 2)
    with bench_server(tmp_path / "store", bank) as bench:
        answer(bench.new_user(), {"q0": "42", "q1": "42"})
        assert figures(Visitor(bench).ok("GET", "/api/leaderboard")[0]) == (2, 1, 1)
    write_question(bank, question("q1", {"value": equals(43)}))
    with bench_server(tmp_path / "store", bank) as bench:
        assert figures(Visitor(bench).ok("GET", "/api/leaderboard")[0]) == (1, 1, 0.5)
        totals = Visitor(bench).ok("GET", "/api/config")
        assert [totals[f"total_{name}"] for name in ("questions", "points", "agents", "evaluations")] == [2, 2, 1, 1]


SCOPE = Scope(
    Entry.of(FrozenQuestion(question=Question(**question(f"q{number}", domain=domain))), "bank", "owner")
    for number, domain in enumerate(["alloy", "alloy", "battery", "polymer"])
)


@given(st.lists(st.tuples(st.sampled_from(list(SCOPE.entries)), st.integers(0, 10)), min_size=1))
def test_points_are_the_sum_of_each_questions_mean(results):
    scores = [
        Score("token", "model", f"run{run}", name, SCOPE.entries[name].frozen.version, tenths / 10, tenths == 10, 0)
        for run, (name, tenths) in enumerate(results)
    ]
    totals = SCOPE.totals(SCOPE.ranked(scores))
    tenths_of = {name: [tenths for other, tenths in results if other == name] for name, _ in results}
    assert totals.points == pytest.approx(sum(Fraction(sum(t), 10 * len(t)) for t in tenths_of.values()))
    assert 0 <= totals.weighted_pass_rate <= 1
    assert sum(tally.points for tally in totals.by_domain.values()) == pytest.approx(totals.points)
    assert totals == SCOPE.totals(SCOPE.ranked(reversed(scores)))
