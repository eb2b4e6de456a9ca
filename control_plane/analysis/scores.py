"""A campaign's mean score, and how far it can be trusted. Running campaigns use this, so it needs no scipy."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

Z_95 = NormalDist().inv_cdf(0.975)

Interval = tuple[float, float]


def mean_with_interval(question_means: Sequence[float]) -> tuple[float, Interval]:
    """The mean over questions, with Wilson's 95% interval, corrected for continuity.

    Repeats of a question are not independent, so the caller averages them first. Scores between 0 and 1 vary no
    more than passes and fails with the same mean, so with partial credit the interval errs on the wide side.
    """
    count, mean = len(question_means), fmean(question_means)
    return mean, (min(mean, _lower_limit(mean, count)), max(mean, 1 - _lower_limit(1 - mean, count)))


def _lower_limit(mean: float, count: int) -> float:
    # Passes come in whole numbers: without half a question's allowance, coverage dips to 84% at some true scores.
    # It fades towards a perfect score, which no larger count could have been rounded to.
    mean -= min(0.5 / count, 1 - mean)
    if mean <= 0:
        return 0.0
    shrink = Z_95**2 / count
    margin = Z_95 * math.sqrt(max(0, mean * (1 - mean)) / count + shrink / (4 * count))
    return max(0.0, (mean + shrink / 2 - margin) / (1 + shrink))


def pass_at(k: int, passed: int, tries: int) -> float:
    """The chance that at least one of k of these tries passed."""
    return 1 - pass_all(k, tries - passed, tries)


def pass_all(k: int, passed: int, tries: int) -> float:
    """The chance that k of these tries all passed: pass^k."""
    return math.comb(passed, k) / math.comb(tries, k)
