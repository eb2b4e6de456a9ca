"""From verdicts to a score. A weight is a penalty, not a share."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from assay_core.protocol import CriterionResult, Grade


def score(results: Sequence[CriterionResult]) -> float | None:
    """None if any criterion could not be judged: a fault of ours is never a wrong answer."""
    if any(result.passed is None for result in results):
        return None
    if not any(result.passed for result in results):
        return 0.0
    # In decimals, so that weights of 0.1, 0.2 and 0.7 cost exactly 1.
    penalty = sum(Decimal(str(result.weight)) for result in results if not result.passed)
    return float(max(0, 1 - penalty))


def totals(results: Sequence[CriterionResult]) -> dict[str, Any]:
    """The fields of a grade that follow from its verdicts."""
    points = score(results)
    return {
        "passed_count": sum(bool(result.passed) for result in results),
        "total_count": len(results),
        "overall_weighted_score": points,
        "passed": None if points is None else all(result.passed for result in results),
        "criteria_results": {result.criterion_id: result for result in results},
    }


def rescored(grade: Grade, replaced: Sequence[CriterionResult]) -> Grade:
    """The grade with other results for some of its criteria."""
    if not replaced:
        return grade
    results = grade.criteria_results | {result.criterion_id: result for result in replaced}
    return grade.model_copy(update=totals(list(results.values())))


def has_weights(grade: Grade) -> bool:
    """The original server does not give them, and without them no score can be worked out again."""
    return all(result.weight is not None for result in grade.criteria_results.values())
