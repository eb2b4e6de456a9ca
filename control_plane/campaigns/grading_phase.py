"""The second half of an attempt, which holds no slot: submit the outcome and record the grade."""

import asyncio
from contextlib import closing
from typing import Any
from uuid import uuid4

from assay_core.errors import InvalidInput, UpstreamRefused
from assay_core.protocol import Grade, Job
from assay_core.submission import SubmissionMeta, ToolCall
from control_plane.attempt.spec import LIMITS, Ending, Outcome
from control_plane.bench_client import TokenRefused
from control_plane.campaigns.agent_phase import recorded
from control_plane.campaigns.context import Context
from control_plane.campaigns.states import AttemptStatus, Cause
from control_plane.records.event_log import EventLog
from control_plane.store.attempts import Pending

MAX_GRADINGS = 3
# These score 0 whatever the agent left, so nothing of it is sent.
FORFEITS = {Ending.TIMED_OUT, Ending.AGENT_CRASHED}


class _Stuck(Exception):
    pass


class GradingPhase:
    def __init__(self, context: Context, attempt: Pending) -> None:
        self._context = context
        self._attempt = attempt
        self._folder = context.folder(attempt)

    async def resume(self) -> None:
        """Goes on from the outcome that an earlier control plane left on disk."""
        outcome = Outcome.model_validate_json(self._folder.outcome.read_bytes())
        with closing(EventLog(self._folder.events)) as log:
            target = AttemptStatus.GRADING if self._attempt.grading_job_id else AttemptStatus.SUBMITTING
            await self._context.move(self._attempt, target, **recorded(outcome, log))
        await self.run(outcome)

    async def run(self, outcome: Outcome) -> None:
        try:
            job = await self._graded(outcome)
            status, values = conclude(outcome, job.result, job.error)
            values |= self._context.meter.judges_share(job.result)
        except _Stuck as stuck:
            status, values = conclude(outcome, None, str(stuck))
        except TokenRefused:
            raise
        except (UpstreamRefused, InvalidInput) as refusal:
            status, values = conclude(outcome, None, str(refusal), Cause.INFRASTRUCTURE)
        await self._context.move(self._attempt, status, **values)

    async def _graded(self, outcome: Outcome) -> Job:
        bench = self._context.bench
        if self._context.judges_are_capped:
            self._context.meter.check_cap()
        job_id = self._attempt.grading_job_id or await self._submit(outcome, self._attempt.idempotency_key)
        for number in range(1, MAX_GRADINGS + 1):
            job = await self._ended(job_id)
            if _is_scored(job.result) or number == MAX_GRADINGS:
                break
            if bench.extensions:
                await self._context.ask_bench(bench.retry_job, job_id)
            else:
                job_id = await self._submit(outcome, uuid4().hex)
        return job

    async def _ended(self, job_id: str) -> Job:
        context = self._context
        seconds = context.bench_settings.grading_seconds
        try:
            async with asyncio.timeout(seconds):
                while (job := await context.ask_bench(context.bench.poll_job, job_id)).is_open:
                    pass
        except TimeoutError:
            raise _Stuck(f"The benchmark server gave no grade in {seconds:g} s (benchmark.grading_seconds).") from None
        return job

    async def _submit(self, outcome: Outcome, key: str) -> str:
        context, attempt = self._context, self._attempt
        names = [] if outcome.ending in FORFEITS else outcome.artifacts
        files = {name: self._folder.workspace / name for name in names}
        meta = submission_meta(outcome, context.bench.max_meta_bytes)
        meta.no_model = context.campaign.configuration.agent == "reference"
        receipt = await context.ask_bench(
            context.bench.submit, context.run_id(attempt), attempt.question_id, key, meta, files
        )
        if not receipt.job_id:
            raise UpstreamRefused("The benchmark server took the submission but opened no grading job.")
        ids = {"idempotency_key": key, "benchmark_attempt_id": receipt.attempt_id, "grading_job_id": receipt.job_id}
        await context.move(attempt, AttemptStatus.GRADING, **ids)
        return receipt.job_id


def submission_meta(outcome: Outcome, max_bytes: int) -> SubmissionMeta:
    meta = SubmissionMeta(
        answer="" if outcome.ending in FORFEITS else outcome.answer,
        is_error=outcome.ending in FORFEITS,
        run_status="timeout" if outcome.ending == Ending.TIMED_OUT else "",
        truncated=outcome.ending in LIMITS,
        num_turns=outcome.num_turns,
        usage=outcome.usage,
        tool_calls=outcome.tool_calls,
        active_ms=outcome.active_ms,
        turns=[turn.model_copy() for turn in outcome.turns],
    )
    # Shorter tool calls are better than a refused submission.
    for length in (2000, 200, 20):
        if len(meta.model_dump_json().encode()) <= max_bytes:
            break
        for work in (meta, *meta.turns):
            work.tool_calls = [_shortened(call, length) for call in work.tool_calls]
    return meta


def _shortened(call: ToolCall, length: int) -> ToolCall:
    args = {name: str(value)[:length] if len(str(value)) > length else value for name, value in call.args.items()}
    return call.model_copy(update={"args": args, "observation_excerpt": call.observation_excerpt[:length]})


def _is_scored(grade: Grade | None) -> bool:
    # The original server reports its own fault as a score of 0.
    return grade is not None and grade.run_status != "grading_error" and grade.overall_weighted_score is not None


def conclude(
    outcome: Outcome, grade: Grade | None, fault: str, cause: Cause = Cause.GRADER
) -> tuple[AttemptStatus, dict[str, Any]]:
    """The attempt's final state and columns. The agent's failures score 0; ours have no score."""
    zero = {"grade": grade, "score": 0.0, "passed": False, "error": outcome.error}
    if outcome.ending == Ending.TIMED_OUT:
        return AttemptStatus.TIMED_OUT, zero | {"cause": Cause.AGENT_LIMIT}
    if outcome.ending == Ending.AGENT_CRASHED:
        return AttemptStatus.FAILED, zero | {"cause": Cause.AGENT_ERROR}
    if grade is None or not _is_scored(grade):
        return AttemptStatus.FAILED, {"grade": grade, "cause": cause, "error": fault or "The grader gave no score."}
    # The original server gives points for failing everything when the weights are small.
    empty = not outcome.answer.strip() and not outcome.artifacts
    score = grade.overall_weighted_score if grade.passed_count and not empty else 0.0
    limit = {"cause": Cause.AGENT_LIMIT, "error": outcome.error} if outcome.ending in LIMITS else {}
    return AttemptStatus.COMPLETED, {"grade": grade, "score": score, "passed": grade.passed and not empty, **limit}
