import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.bank_profile import PrimaryScore
from control_plane.evalhub.models import Part, State
from control_plane.evalhub.standing import benchmark_result, job_state, job_test


def part(weight=1, lower=False, threshold=None):
    primary = PrimaryScore(metric="mean_score", lower_is_better=lower)
    named = {"id": "b", "provider_id": "p", "campaign_id": "c", "result_interpretation": "", "complements": []}
    return Part(**named, weight=weight, primary_score=primary, threshold=threshold)


@given(st.floats(0, 1), st.lists(st.tuples(st.floats(0.01, 100), st.booleans()), min_size=1, max_size=8))
def test_equally_good_benchmarks_just_meet_that_threshold_whatever_their_weights(score, rules):
    parts = [part(weight, lower) for weight, lower in rules]
    figures = [{"mean_score": 1 - score if lower else score} for _, lower in rules]
    results = [benchmark_result(0, one, State.COMPLETED, metrics) for one, metrics in zip(parts, figures, strict=True)]
    assert job_test(parts, results, score).score == pytest.approx(score)
    assert job_test(parts, results, score).passed and not job_test(parts, results, score + 1e-6).passed


def test_a_missing_or_partial_score_gives_no_verdict():
    assert benchmark_result(0, part(threshold=0), State.FAILED, {"mean_score": 1}).test is None
    results = [benchmark_result(0, part(), State.COMPLETED, metrics) for metrics in ({"mean_score": 1}, {})]
    assert job_test([part(), part()], results, 0) is None


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ("pending pending", "pending"),
        ("failed pending", "running"),
        ("failed failed", "failed"),
        ("completed cancelled", "partially_failed"),
    ],
)
def test_a_jobs_state(states, expected):
    assert job_state(list(map(State, states.split())), cancelled=False) == expected


@pytest.mark.slow
def test_starting_does_not_load_the_sdk():
    code = "import sys, control_plane.app, control_plane.cli.main; print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
