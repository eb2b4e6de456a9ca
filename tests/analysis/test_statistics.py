import itertools
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from control_plane.analysis.comparison import Side, compare
from control_plane.analysis.differences import differences
from control_plane.analysis.divergence import shared_steps, steps_of, text_diff
from control_plane.analysis.gate import against_baseline
from control_plane.analysis.paired import paired_test, sign_flip_p
from control_plane.analysis.power import detectable_change
from control_plane.analysis.results import QuestionResult, scores_of
from control_plane.attempt.spec import Event


def side(scores, version="v1", judged=False, **fields):
    """An item is a question's score, or a list of those of its repeats. None is no score."""
    results = {}
    for number, tries in enumerate(one if isinstance(one, list) else [one] for one in scores):
        scored = [score for score in tries if score is not None]
        results[f"q{number}"] = QuestionResult(f"q{number}", len(tries), scored.count(1), scored, {version}, judged)
    return Side(fields.pop("campaign_id", "id"), results, **fields)


def test_eight_gains_and_no_losses():
    found = compare(side([0] * 8 + [1] * 12), side([1] * 20))
    assert (found.verdict, found.difference, found.p_value) == ("better", 0.4, pytest.approx(0.0078125))
    assert (found.questions, len(found.gained), found.lost) == (20, 8, [])


@given(st.integers(1, 300), st.integers(0, 300))
def test_passes_and_fails_get_mcnemars_exact_test(gains, losses):
    assert sign_flip_p([1] * gains + [-1] * losses + [0]) == pytest.approx(binomtest(gains, gains + losses).pvalue)


@given(st.lists(st.integers(-10, 10), min_size=1, max_size=9))
def test_partial_credit_gets_the_p_of_every_sign_pattern(tenths):
    sums = [sum(signed) for signed in itertools.product(*((one, -one) for one in tenths))]
    expected = sum(abs(total) >= abs(sum(tenths)) for total in sums) / len(sums)
    assert sign_flip_p([one / 10 for one in tenths]) == pytest.approx(expected)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([0, 1, 1, -1]) | st.floats(-0.3, 1).map(lambda x: round(x, 12)), min_size=1, max_size=40)
)
def test_verdict_interval_and_p_agree(changes):
    verdict, difference, (low, high), p_value = paired_test(changes)
    assert -1 <= low <= difference <= high <= 1 and low < high
    assert (verdict == "better") == (low > 0) and (verdict == "worse") == (high < 0)
    assert (verdict != "inconclusive") == (p_value < 0.05)
    assert paired_test([-one for one in changes])[1:] == (-difference, (-high, -low), p_value)


def test_thousands_of_partial_scores_are_compared():
    assert paired_test([0.3, -0.29, 0.011] * 3000).verdict == "better"
    assert paired_test([0.3, -0.29, -0.011] * 3000).verdict == "inconclusive"


def test_repeats_are_not_counted_as_questions():
    found = compare(side([[0] * 50] * 3), side([[1] * 50] * 3))
    assert (found.verdict, found.p_value) == ("inconclusive", 0.25)
    assert found.to_settle.repeats is None
    assert compare(side([0] * (total := 3 + found.to_settle.more_questions)), side([1] * total)).verdict == "better"


def test_repeats_are_advised_where_the_noise_lies_between_them():
    found = compare(side([[0, 1], [0, 0], [1, 1], [0, 1]] * 10), side([[1, 1], [0, 1], [0, 1], [0, 1]] * 10))
    assert found.verdict == "inconclusive" and found.to_settle.repeats > 2


def test_pass_at_k_and_flaky_questions():
    scores = scores_of(side([[1, 1, 1, 0], [None]]).results)
    assert [(row.k, row.pass_at_k, row.pass_all_k) for row in scores.reliability[:2]] == [(1, 0.75, 0.75), (2, 1, 0.5)]
    assert [one.question_id for one in scores.flaky] == ["q0"]
    assert scores_of(side([[1, 1, 1], [0]]).results).pass_rate == 0.5


@pytest.mark.parametrize(
    ("candidate", "kind", "actions"),
    [
        (side([1] * 10, version="v2"), "versions", {"regrade"}),
        (side([1] * 10, judged=True, judges=["b"]), "judges", {"regrade"}),
        (side([1] * 8 + [None] * 2), "coverage", {"retry"}),
        (side([None] * 10, state="paused"), "coverage", {"resume"}),
        (side([1] * 10, state="running"), "running", set()),
        (Side("id", {"other": QuestionResult("other", 1, 1, [1])}), "no_questions", set()),
    ],
)
def test_no_verdict_says_why_and_what_mends_it(candidate, kind, actions):
    found = compare(side([0] * 10, judged=True, judges=["a"]), candidate)
    assert (found.verdict, found.p_value, [obstacle.kind for obstacle in found.obstacles]) == (None, None, [kind])
    assert {remedy.action for remedy in found.obstacles[0].remedies} == actions


def test_what_does_not_stand_in_a_verdicts_way():
    found = compare(side([0] * 10, judges=["a"]), side([1] * 9 + [None, 1], judges=["b"]))
    assert (found.verdict, found.questions, len(found.warnings)) == ("better", 9, 2)


@pytest.mark.parametrize(
    ("questions", "lost", "gained", "margin", "status", "words"),
    [
        (26, 0, 0, 0.05, "passed", "did not fall. On 26 questions, a true fall of up to 0.104 cannot be ruled out"),
        (26, 0, 0, 0, "passed", "did not fall"),
        (26, 2, 2, 0.05, "passed", "cannot be ruled out"),
        (26, 0, 8, 0, "passed", "rose by 0.308"),
        (26, 1, 0, 0.05, "inconclusive", "fell by 0.038"),
        (26, 5, 2, 0.05, "inconclusive", "beyond the margin"),
        (200, 1, 0, 0.05, "passed", "within the margin"),
        (100, 8, 0, 0.05, "regression", "fell by 0.080"),
        (100, 8, 0, 0.1, "inconclusive", "beyond the margin"),
        (100, 8, 0, 0.2, "passed", "within the margin"),
    ],
)
def test_the_gate_stops_a_fall_and_says_what_it_cannot_rule_out(questions, lost, gained, margin, status, words):
    same = [1] * (questions - lost - gained)
    found = compare(side([1] * lost + [0] * gained + same), side([0] * lost + [1] * gained + same))
    check = against_baseline(found, margin)
    assert check.status == status and words in check.reason


def test_the_detectable_change_falls_with_questions_and_rises_with_noise():
    assert detectable_change(5, 0) is None
    assert detectable_change(200, 0) < detectable_change(30, 0) < detectable_change(30, 0.3)


def test_any_field_shows_as_a_difference():
    found = differences({"a": {"b": 1, "c": 2}, "d": None}, {"a": {"b": 1, "c": 3}, "d": {"new": [1]}})
    assert [(one.field, one.baseline, one.candidate) for one in found] == [("a.c", 2, 3), ("d.new", None, [1])]


def test_transcripts_part_at_an_action_and_not_at_a_remark():
    def steps(*pairs):
        events = [Event(kind=kind, time=0, text=text) for kind, text in pairs]
        return [events[index] for index in steps_of(events)]

    first = steps(("user", "q"), ("message", "Let me see"), ("tool_result", "1"), ("message", "42"))
    again = [("tool_result", "x"), ("restart", ""), ("user", "q"), ("thinking", "hm"), ("tool_result", "1")]
    assert shared_steps(first, steps(*again, ("message", "41"))) == shared_steps(first, steps(*again)) == 2
    assert shared_steps(first, steps(*again, ("message", "42"))) is None


def test_a_diff_says_when_it_is_cut():
    assert text_diff("a\nb", "a\nc") == (["@@ -1,2 +1,2 @@", " a", "-b", "+c"], False)
    assert text_diff("a\n" * 3000, "a\n" * 3000 + "b") == ([], True)


def test_loading_the_statistics_loads_no_scipy():
    code = "import sys, control_plane.analysis.gate; sys.exit(bool({'scipy', 'numpy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
