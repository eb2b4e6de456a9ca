"""Whether per-question differences in score are more than chance."""

import math
import sys
from collections.abc import Sequence
from typing import Literal, NamedTuple

from control_plane.analysis.scores import Z_95, Interval

ALPHA = 0.05
# Every number up to 10 divides it, so the differences of a few repeats fall on the grid exactly.
_GRID = 2520
_MAX_EXACT_STEPS = 50_000_000

Verdict = Literal["better", "worse", "inconclusive"]


class Paired(NamedTuple):
    verdict: Verdict
    difference: float
    interval: Interval
    p_value: float


def change(baseline: float, candidate: float) -> float:
    """Rounded, so that the order in which scores were added up makes no gain or loss."""
    return round(candidate - baseline, 12)


def paired_test(differences: Sequence[float]) -> Paired:
    """One difference a question, candidate minus baseline. The interval leaves out 0 exactly when p < 0.05."""
    mean, p_value = math.fsum(differences) / len(differences), sign_flip_p(differences)
    significant = p_value < ALPHA
    near, far = _interval_of_size(differences, abs(mean))
    if significant or near > 0:
        # The limit that the test itself implies: it crosses 0 as p crosses 0.05.
        implied = abs(mean) * (1 - Z_95 / max(_z_of(p_value), 1))
        near = max(near, implied) if significant else implied
    verdict: Verdict = "inconclusive" if not significant else "better" if mean > 0 else "worse"
    return Paired(verdict, mean, (near, far) if mean >= 0 else (-far, -near), p_value)


def _interval_of_size(differences: Sequence[float], size: float) -> Interval:
    """Bonett and Price's: one full gain and one full loss are added, for the questions that were not asked."""
    from scipy.special import stdtrit

    count = len(differences) + 2
    centre = size * len(differences) / count
    variance = (math.fsum(difference**2 for difference in differences) + 2) / count - centre**2
    margin = float(stdtrit(max(1, len(differences) - 1), 1 - ALPHA / 2)) * math.sqrt(variance / count)
    return max(-1.0, centre - margin), min(1.0, max(size, centre + margin))


def _z_of(p_value: float) -> float:
    from scipy.special import ndtri

    return -float(ndtri(p_value / 2))


def sign_flip_p(differences: Sequence[float]) -> float:
    """Two-sided: how often the sum is as far from 0 if each difference is as likely to have the other sign.

    On passes and fails, this is McNemar's exact test.
    """
    import numpy as np
    from scipy.special import bdtr, ndtr

    changed = np.array([difference for difference in differences if difference])
    if not changed.size:
        return 1.0
    weights = np.maximum(1, np.rint(abs(changed) / abs(changed).max() * _GRID)).astype(np.int64)
    weights //= np.gcd.reduce(weights)
    lesser = int(min(weights[changed > 0].sum(), weights[changed < 0].sum()))
    if weights.max() == 1:
        tail = bdtr(lesser, changed.size, 0.5)
    elif lesser * changed.size <= _MAX_EXACT_STEPS:
        chances = np.zeros(lesser + 1)
        chances[0] = 1
        for weight in weights.tolist():
            chances[weight:] += chances[:-weight]
            chances /= 2
        tail = chances.sum()
    else:
        tail = ndtr(-abs(changed.sum()) / math.sqrt((changed**2).sum()))
    return min(1.0, max(sys.float_info.min, 2 * float(tail)))
