"""How many questions or repeats it takes to detect a change four times in five."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

from pydantic import BaseModel

from control_plane.analysis.scores import Z_95

# A change shows once questions × change² reaches this many times the mean squared difference.
_NEEDED = (Z_95 + NormalDist().inv_cdf(0.8)) ** 2
_MAX_REPEATS = 100


class ToSettle(BaseModel):
    """If the difference is as large as it looks. Either would do."""

    more_questions: int | None = None
    # Of each question, in both campaigns. None if no number would.
    repeats: int | None = None
    advice: str


def detectable_change(questions: int, noise: float) -> float | None:
    """`noise` is the variance of a question's difference between two runs of one agent. None if nothing would show.

    It takes the hard case, in which the change falls wholly on a few questions: the mean squared difference is then
    the noise plus the change.
    """
    share = _NEEDED / questions
    size = (share + math.sqrt(share**2 + 4 * share * noise)) / 2
    # No squared difference exceeds 1.
    return min(size, math.sqrt(share)) if share <= 1 else None


def to_settle(differences: Sequence[float], variances: Sequence[float | None], repeats: Sequence[float]) -> ToSettle:
    """`variances` between repeats, and `repeats` a question, are those of the two campaigns."""
    count, mean = len(differences), fmean(differences)
    square = fmean(difference**2 for difference in differences)
    if abs(mean) < 1e-9:
        wanted = math.ceil(_NEEDED * (square + 0.05) / 0.05**2) - count
        if wanted <= 0:
            return ToSettle(advice="The scores are level, on enough questions to show a change of 5 points.")
        advice = f"The scores are level. To detect a change of 5 points would take about {_more(wanted)}."
        return ToSettle(more_questions=wanted, advice=advice)
    wanted = max(1, math.ceil(_NEEDED * square / mean**2) - count)
    advice = f"If the difference is as large as it looks, about {_more(wanted)} would settle it"
    spread, measured = square - mean**2, [variance for variance in variances if variance is not None]
    # Without repeats nothing tells noise from real differences between questions, so this is the best case.
    per_try = [fmean(measured or [spread / 2]) if variance is None else variance for variance in variances]
    lasting = mean**2 + max(0, spread - sum(variance / tries for variance, tries in zip(per_try, repeats, strict=True)))
    for tries in range(math.floor(min(repeats)) + 1, _MAX_REPEATS + 1):
        if sum(per_try) and _NEEDED * (lasting + sum(per_try) / tries) <= count * mean**2:
            how = f"about {tries} repeats of each" if measured else f"at best {tries} repeats of each"
            return ToSettle(more_questions=wanted, repeats=tries, advice=f"{advice}, or {how}.")
    return ToSettle(more_questions=wanted, advice=f"{advice}. More repeats alone are unlikely to.")


def _more(questions: int) -> str:
    return f"{questions:,} more question{'s' * (questions != 1)}"
