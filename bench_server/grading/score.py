"""From verdicts to a grade."""

from collections.abc import Sequence

from assay_core.protocol import CriterionResult, Grade, TurnResult
from assay_core.question import Criterion, Question
from assay_core.scoring import score, totals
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


def grade(question: Question, meta: SubmissionMeta, results: Sequence[CriterionResult]) -> Grade:
    if score(results) is None:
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
        **totals(results),
    )


def add_turns(grade: Grade, turns: Sequence[Turn]) -> None:
    for number, turn in enumerate(turns, 1):
        if criteria := turn.frozen.question.scoring_checklist:
            grade.turns.append(TurnResult(turn=number, reached=turn.reached, truncated=turn.meta.truncated))
        for criterion in criteria:
            grade.criteria_results[criterion.id].turn = number
