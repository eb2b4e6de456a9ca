"""A campaign's mean score, and how far it can be trusted. Running campaigns use this, so it needs no scipy."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

Z_95 = NormalDist().inv_cdf(0.975)
_Z_ONE_SIDED = NormalDist().inv_cdf(0.95)
_FEW = 4

Interval = tuple[float, float]


def mean_with_interval(question_means: Sequence[float]) -> tuple[float, Interval]:
    """The mean over questions, with Wilson's 95% interval.

    Repeats of a question are not independent, so the caller averages them first. Scores between 0 and 1 vary no
    more than passes and fails with the same mean, so with partial credit the interval errs on the wide side.
    """
    count, mean = len(question_means), fmean(question_means)
    return mean, (min(mean, _lower_limit(mean, count)), max(mean, 1 - _lower_limit(1 - mean, count)))


def _lower_limit(mean: float, count: int) -> float:
    shrink, total = Z_95**2 / count, round(mean * count, 9)
    if total <= 0:
        return 0.0
    margin = Z_95 * math.sqrt(max(0, mean * (1 - mean)) / count + shrink / (4 * count))
    limit = (mean + shrink / 2 - margin) / (1 + shrink)
    if total <= _FEW and mean < 0.5:
        # After a few successes Wilson's limit is too high, and covers as little as 84%. This is Poisson's.
        limit = min(limit, mean * (1 - 1 / (9 * total) - _Z_ONE_SIDED / (3 * math.sqrt(total))) ** 3)
    return max(0.0, limit)


def pass_at(k: int, passed: int, tries: int) -> float:
    """The chance that at least one of k of these tries passed."""
    return 1 - pass_all(k, tries - passed, tries)


def pass_all(k: int, passed: int, tries: int) -> float:
    """The chance that k of these tries all passed: pass^k."""
    return math.comb(passed, k) / math.comb(tries, k)
