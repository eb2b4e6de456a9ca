"""Grades one submission to one frozen question."""

from collections.abc import Mapping

from assay_core.protocol import CriterionResult, Grade
from assay_core.question import Criterion
from assay_core.submission import SubmissionMeta
from bench_server.blobs import EMPTY, Blobs
from bench_server.frozen import FrozenQuestion
from bench_server.grading import score
from bench_server.grading.pool import VerifierPool
from bench_server.grading.verifiers.base import Submission, Verdict


class Grader:
    def __init__(self, blobs: Blobs, pool: VerifierPool) -> None:
        self._blobs = blobs
        self._pool = pool

    async def grade(
        self,
        frozen: FrozenQuestion,
        meta: SubmissionMeta,
        files: Mapping[str, str],
        duration_ms: int,
        earlier: Grade | None = None,
    ) -> Grade:
        """Verdicts of an `earlier` grade stand; only the criteria that it could not judge are checked."""
        question = frozen.question
        known = earlier.criteria_results if earlier else {}
        results = {key: result for key, result in known.items() if result.passed is not None}
        criteria = [criterion for criterion in question.scoring_checklist if criterion.id not in results]
        if reason := _nothing_to_check(meta, files):
            verdicts = [Verdict(False, reason)] * len(criteria)
        else:
            submission = Submission(
                answer=meta.answer,
                files={path: self._blobs.path(blob) for path, blob in files.items()},
                tool_calls=meta.tool_calls,
                num_turns=meta.num_turns,
                usage=meta.usage,
                duration_ms=duration_ms,
                question_files={path: self._blobs.path(blob) for path, blob in frozen.private.items()},
            )
            verdicts = await self._pool.check(submission, [(one, question.reference_for(one)) for one in criteria])
        results |= {one.id: _result(one, verdict) for one, verdict in zip(criteria, verdicts, strict=True)}
        return score.grade(question, meta, [results[criterion.id] for criterion in question.scoring_checklist])


def _nothing_to_check(meta: SubmissionMeta, files: Mapping[str, str]) -> str | None:
    if meta.timed_out:
        return "The agent ran out of time."
    if not meta.answer.strip() and all(blob == EMPTY for blob in files.values()):
        return "Nothing was submitted: no answer and no files."
    return None


def _result(criterion: Criterion, verdict: Verdict) -> CriterionResult:
    return CriterionResult(
        criterion_id=criterion.id,
        capability=criterion.capability,
        passed=verdict.passed,
        reason=verdict.reason,
        criterion=criterion.criterion,
        weight=criterion.weight,
        expected=verdict.expected or None,
    )
