"""Grades one submission to one frozen question."""

import asyncio
import copy
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import PurePosixPath

from assay_core.process import usable_cores
from assay_core.protocol import CriterionResult, Grade
from assay_core.question import Criterion
from assay_core.submission import SubmissionMeta, Usage
from bench_server.blobs import EMPTY, Blobs
from bench_server.frozen import JUDGE, FrozenQuestion
from bench_server.grading import score
from bench_server.grading.jury.panel import Jury
from bench_server.grading.jury.prompt import Case
from bench_server.grading.pool import VerifierPool
from bench_server.grading.turns import Turn, turns_of
from bench_server.grading.verifiers.base import Submission, Verdict
from bench_server.options import Options


@asynccontextmanager
async def open_grader(options: Options, blobs: Blobs) -> AsyncIterator["Grader"]:
    options.logs.mkdir(parents=True, exist_ok=True)
    pool = VerifierPool(options.verifier_timeout, options.logs / "verifiers.log")
    try:
        yield Grader(options, blobs, pool)
    finally:
        await pool.close()


class Grader:
    """Any number of callers may use it at once: it bounds verifier processes and judge calls itself."""

    def __init__(self, options: Options, blobs: Blobs, pool: VerifierPool) -> None:
        self._options = options
        self._blobs = blobs
        self._pool = pool
        self._jury = Jury(options.judges, options.parallel_checklist_workers)
        # More processes than cores only cost memory and imports. With two, one that hangs holds up no other.
        self._verifier_turns = asyncio.Semaphore(min(options.grading_workers, max(2, usable_cores())))
        self._jury_turns = asyncio.Semaphore(options.grading_workers)

    def over(self, blobs: Blobs) -> "Grader":
        """For files that are kept elsewhere. It shares this one's processes, judges and limits."""
        other = copy.copy(self)
        other._blobs = blobs
        return other

    async def grade(
        self,
        frozen: FrozenQuestion,
        meta: SubmissionMeta,
        files: Mapping[str, str],
        duration_ms: int,
        model_name: str = "",
        earlier: Grade | None = None,
        on_start: Callable[[], object] = lambda: None,
    ) -> Grade:
        """Verdicts and votes of an `earlier` grade stand. `on_start` is called whenever a wait for a turn ends."""
        question = frozen.question
        results = dict(earlier.criteria_results) if earlier else {}
        judge_usage = dict(earlier.judge_usage) if earlier else {}
        turns = turns_of(frozen, meta, files, duration_ms)
        for turn in turns:
            criteria = _undecided(turn.frozen, earlier)
            if reason := _nothing_to_check(turn):
                results |= {criterion.id: score.result(criterion, Verdict(False, reason)) for criterion in criteria}
                continue
            submission = self._submission(turn.frozen, turn.meta, turn.files, turn.duration_ms)
            checked = [criterion for criterion in criteria if not self._is_for_jury(criterion)]
            verdicts = await self._check(frozen, submission, checked, on_start)
            results |= {
                one.id: _with_votes(score.result(one, verdicts[one.id]), results.get(one.id)) for one in checked
            }
            if judged := [(one, results.get(one.id)) for one in criteria if self._is_for_jury(one)]:
                case = Case(turn.frozen.question, submission, turn.meta.truncated, model_name)
                async with self._jury_turns:
                    on_start()
                    decisions = await self._jury.decide(case, judged)
                for decision in decisions:
                    results[decision.result.criterion_id] = decision.result
                    for judge, usage in decision.spent:
                        judge_usage[judge] = judge_usage.get(judge, Usage()) + usage
        grade = score.grade(question, meta, [results[criterion.id] for criterion in question.scoring_checklist])
        grade.judge_usage = judge_usage
        if question.follow_ups:
            score.add_turns(grade, turns)
        return grade

    async def verdicts(
        self, frozen: FrozenQuestion, meta: SubmissionMeta, files: Mapping[str, str], duration_ms: int
    ) -> dict[str, Verdict]:
        """By criterion id, of the criteria that need no judge. Even an empty submission is really checked."""
        criteria = [criterion for criterion in frozen.question.scoring_checklist if criterion.verify != JUDGE]
        return await self._check(frozen, self._submission(frozen, meta, files, duration_ms), criteria)

    def calls_judges(
        self, frozen: FrozenQuestion, meta: SubmissionMeta, files: Mapping[str, str], earlier: Grade | None
    ) -> bool:
        return any(
            any(map(self._is_for_jury, _undecided(turn.frozen, earlier))) and not _nothing_to_check(turn)
            for turn in turns_of(frozen, meta, files, 0)
        )

    def _is_for_jury(self, criterion: Criterion) -> bool:
        # Without judges it goes to its verifier, which says what to configure.
        return criterion.verify == JUDGE and bool(self._options.judges)

    async def _check(
        self,
        frozen: FrozenQuestion,
        submission: Submission,
        criteria: Sequence[Criterion],
        on_start: Callable[[], object] = lambda: None,
    ) -> dict[str, Verdict]:
        if not criteria:
            return {}
        checks = [(criterion, frozen.question.reference_for(criterion)) for criterion in criteria]
        async with self._verifier_turns:
            on_start()
            verdicts = await self._pool.check(submission, checks)
        return {criterion.id: verdict for criterion, verdict in zip(criteria, verdicts, strict=True)}

    def _submission(
        self, frozen: FrozenQuestion, meta: SubmissionMeta, files: Mapping[str, str], duration_ms: int
    ) -> Submission:
        return Submission(
            answer=meta.answer,
            files={path: self._blobs.path(blob) for path, blob in files.items()},
            tool_calls=meta.tool_calls,
            num_turns=meta.num_turns,
            usage=meta.usage,
            no_model=meta.no_model,
            duration_ms=duration_ms,
            question_files={path: self._blobs.path(blob) for path, blob in frozen.private.items()},
            copied_inputs=frozenset(path for path, blob in files.items() if blob in frozen.data.values()),
            checkcif_url=self._options.checkcif_url,
        )


def _undecided(frozen: FrozenQuestion, earlier: Grade | None) -> list[Criterion]:
    known = earlier.criteria_results if earlier else {}
    return [one for one in frozen.question.scoring_checklist if one.id not in known or known[one.id].passed is None]


def _untouched_inputs(frozen: FrozenQuestion, files: Mapping[str, str]) -> frozenset[str]:
    """Submitted files that have the name and the content of an input. To rename one may be the task."""
    inputs = {(PurePosixPath(path).name, blob) for path, blob in frozen.data.items()}
    return frozenset(path for path, blob in files.items() if (PurePosixPath(path).name, blob) in inputs)


def _nothing_to_check(turn: Turn) -> str | None:
    frozen, meta, files = turn.frozen, turn.meta, turn.files
    if meta.timed_out:
        return "The agent ran out of time."
    if not turn.reached:
        return "Nothing was submitted for this turn."
    if meta.answer.strip():
        return None
    copied = _untouched_inputs(frozen, files)
    if all(blob == EMPTY or path in copied for path, blob in files.items()):
        return f"Nothing was submitted: no answer and no files{' but the inputs' if copied else ''}."
    return None


def _with_votes(result: CriterionResult, earlier: CriterionResult | None) -> CriterionResult:
    """Votes were paid for, so they outlast a restart without judges."""
    return result.model_copy(update={"votes": earlier.votes, "flags": earlier.flags}) if earlier else result
