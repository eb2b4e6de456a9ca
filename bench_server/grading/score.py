"""From verdicts to a grade. A weight is a penalty, not a share."""

from collections.abc import Sequence
from decimal import Decimal

from assay_core.protocol import CriterionResult, Grade, TurnResult
from assay_core.question import Criterion, Question
from assay_core.submission import SubmissionMeta
from bench_server.grading.turns import Turn
from bench_server.grading.verifiers.base import Verdict


def result(criterion: Criterion, verdict: Verdict) -> CriterionResult:
    return CriterionResult(
        criterion_id=criterion.id,
        capability=criterion.capability,
        passed=verdict.passed,
        reason=verdict.reason,
        verify=criterion.verify,
        criterion=criterion.criterion,
        weight=criterion.weight,
        expected=verdict.expected or None,
    )


def score(results: Sequence[CriterionResult]) -> float | None:
    """None if any criterion could not be judged: a fault of ours is never a wrong answer."""
    if any(result.passed is None for result in results):
        return None
    if not any(result.passed for result in results):
        return 0.0
    # In decimals, so that weights of 0.1, 0.2 and 0.7 cost exactly 1.
    penalty = sum(Decimal(str(result.weight)) for result in results if not result.passed)
    return float(max(0, 1 - penalty))


def grade(question: Question, meta: SubmissionMeta, results: Sequence[CriterionResult]) -> Grade:
    points = score(results)
    if points is None:
        status = "grading_error"
    elif meta.timed_out:
        status = "timeout"
    else:
        status = "error" if meta.is_error else "completed"
    return Grade(
        question_id=question.id,
        capability=question.capabilities,
        domain=question.domain,
        run_status=status,
        passed_count=sum(bool(result.passed) for result in results),
        total_count=len(results),
        overall_weighted_score=points,
        passed=None if points is None else all(result.passed for result in results),
        criteria_results={result.criterion_id: result for result in results},
    )


def add_turns(grade: Grade, turns: Sequence[Turn]) -> None:
    for number, turn in enumerate(turns, 1):
        if criteria := turn.frozen.question.scoring_checklist:
            grade.turns.append(TurnResult(turn=number, reached=turn.reached, truncated=turn.meta.truncated))
        for criterion in criteria:
            grade.criteria_results[criterion.id].turn = number
