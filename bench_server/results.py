"""A token's grades, as it may see them."""

from collections.abc import Iterable

from pydantic import BaseModel

from assay_core.errors import NotFound
from assay_core.protocol import CriterionResult, Grade, JobStatus, ResultRow
from bench_server.store.submissions import OwnedSubmission, SubmissionStore


class Summary(BaseModel):
    total: int
    results: list[ResultRow]
    questions_passed: int | None = None
    # Passed criteria, of all criteria in scored results.
    pass_rate: float | None = None
    # The sum of scores over the questions of the runs, less those that the grader could not score.
    weighted_pass_rate: float | None = None
    scored: int | None = None
    questions: int | None = None


def visible_grade(grade: Grade, to_owner: bool) -> Grade:
    """A criterion's text, its expected value and a judge's reasons give the answer away, so they are the owner's."""
    if to_owner:
        return grade
    results = {key: _without_secrets(result) for key, result in grade.criteria_results.items()}
    return grade.model_copy(update={"criteria_results": results})


def _without_secrets(result: CriterionResult) -> CriterionResult:
    votes = [vote.model_copy(update={"reason": ""}) for vote in result.votes]
    return result.model_copy(update={"criterion": None, "expected": None, "votes": votes})


class Results:
    def __init__(self, store: SubmissionStore) -> None:
        self._store = store

    async def of_question(
        self, token_id: str, question_id: str, run_id: str | None, session_id: str | None
    ) -> list[Grade]:
        """One grade per run. Empty while the first is still being graded."""
        found = await self._store.of_token(token_id, run_id=run_id, session_id=session_id, question_id=question_id)
        if not found:
            raise NotFound(f"Nothing has been submitted to question {question_id!r}.")
        grades = _latest_grades(found, token_id)
        if not grades and all(submission.status != JobStatus.QUEUED for submission, _, _ in found):
            raise NotFound(f"Grading question {question_id} failed: {found[-1][0].error}")
        return grades

    async def summary(self, token_id: str, run_id: str | None, session_id: str | None) -> Summary:
        found = await self._store.of_token(token_id, run_id=run_id, session_id=session_id, question_id=None)
        if not (grades := _latest_grades(found, token_id)):
            return Summary(total=0, results=[])
        scored = [grade for grade in grades if grade.overall_weighted_score is not None]
        questions = await self._store.count_tasks({run.run_id for _, run, _ in found})
        scorable = questions - (len(grades) - len(scored))
        criteria = sum(grade.total_count for grade in scored)
        return Summary(
            total=len(grades),
            results=grades,
            questions_passed=sum(bool(grade.passed) for grade in scored),
            pass_rate=sum(grade.passed_count for grade in scored) / criteria if scored else None,
            weighted_pass_rate=sum(grade.overall_weighted_score or 0 for grade in scored) / scorable
            if scored
            else None,
            scored=len(scored),
            questions=questions,
        )


def _latest_grades(submissions: Iterable[OwnedSubmission], token_id: str) -> list[Grade]:
    latest = {
        (submission.run_id, submission.question_id): visible_grade(submission.grade, owner == token_id)
        for submission, _, owner in submissions
        if submission.grade and submission.status != JobStatus.QUEUED
    }
    return list(latest.values())
