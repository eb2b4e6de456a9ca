"""Simulated campaigns whose true scores are known, put through the product's own statistics."""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np

from control_plane.analysis.paired import paired_test
from control_plane.analysis.scores import mean_with_interval

# The change that power is measured for. It points away from the nearer end of the scale.
SHIFT = 0.2


class Case(NamedTuple):
    questions: int
    repeats: int
    score: float
    # Each attempt is graded on this many criteria, so more than one gives partial credit.
    criteria: int


class Rates(NamedTuple):
    score_coverage: float
    # The lower of two: between identical agents, and between different ones.
    difference_coverage: float
    false_verdicts: float
    power: float


CASES = [Case(*values) for values in itertools.product((10, 30, 200), (1, 5), (0.05, 0.5, 0.95), (1, 3))]


def simulate(case, trials, seed=0):
    random = np.random.default_rng([seed, CASES.index(case)])
    # Questions differ in difficulty, which is what makes their repeats dependent.
    chances = random.beta(2 * case.score, 2 * (1 - case.score), (trials, case.questions))
    shift = SHIFT if case.score <= 0.5 else -SHIFT
    changed = chances + shift * ((1 - chances) / (1 - case.score) if shift > 0 else chances / case.score)
    draws = case.repeats * case.criteria
    first, second, other = (random.binomial(draws, chance) for chance in (chances, chances, changed))

    # Order does not matter, and small campaigns often come out alike.
    test = cache(lambda counts: paired_test([count / draws for count in counts]))
    same, different = ([test(tuple(row)) for row in np.sort(side - first).tolist()] for side in (second, other))
    intervals = [mean_with_interval(row)[1] for row in (first / draws).tolist()]
    return Rates(
        score_coverage=_holding(intervals, case.score),
        difference_coverage=min(
            _holding([one.interval for one in same], 0), _holding([one.interval for one in different], shift)
        ),
        false_verdicts=np.mean([one.verdict != "inconclusive" for one in same]),
        power=np.mean([one.verdict == ("better" if shift > 0 else "worse") for one in different]),
    )


def _holding(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


def meets_targets(rates, trials):
    """Within two standard errors of the simulation."""
    error = 2 * (0.05 * 0.95 / trials) ** 0.5
    coverage = min(rates.score_coverage, rates.difference_coverage)
    return coverage >= 0.93 - error and rates.false_verdicts <= 0.05 + error
