"""The quick version of script/benchmarks/simulations.py."""

import numpy as np
import pytest
from scipy.stats import binom

from control_plane.analysis.scores import mean_with_interval
from tests.analysis.simulation import CASES, Case, meets_targets, simulate

TRIALS = 300


@pytest.mark.parametrize("case", CASES, ids=str)
def test_intervals_cover_and_identical_agents_are_rarely_called_different(case):
    rates = simulate(case, TRIALS)
    assert meets_targets(rates, TRIALS), rates


def test_a_real_change_is_found():
    assert simulate(Case(30, 5, 0.5, 1), TRIALS).power > 0.75


@pytest.mark.parametrize("questions", [10, 11, 15, 26, 30, 200])
def test_the_exact_coverage_of_a_pass_rate_at_any_true_score(questions):
    passes = np.arange(questions + 1)
    low, high = np.array([mean_with_interval([1] * count + [0] * (questions - count))[1] for count in passes]).T
    truths = np.linspace(0.001, 0.999, 999)[:, None]
    assert (binom.pmf(passes, questions, truths) * ((low <= truths) & (truths <= high))).sum(axis=1).min() >= 0.93
