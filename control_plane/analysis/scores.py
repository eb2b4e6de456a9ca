"""A campaign's mean score, and how far it can be trusted."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

Z_95 = NormalDist().inv_cdf(0.975)


def mean_with_interval(question_means: Sequence[float]) -> tuple[float, tuple[float, float]]:
    """The mean over questions, with Wilson's 95% interval.

    Repeats of a question are not independent, so the caller averages them first. Scores between 0 and 1 vary no
    more than passes and fails with the same mean, so with partial credit the interval errs on the wide side.
    """
    count, mean = len(question_means), fmean(question_means)
    shrink = Z_95**2 / count
    centre = (mean + shrink / 2) / (1 + shrink)
    margin = Z_95 * math.sqrt(max(0, mean * (1 - mean)) / count + shrink / (4 * count)) / (1 + shrink)
    return mean, (min(mean, max(0.0, centre - margin)), max(mean, min(1.0, centre + margin)))
