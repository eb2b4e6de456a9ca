"""The second half of an attempt, which holds no slot: submit the outcome and record the grade."""

import asyncio
from contextlib import closing
from typing import Any
from uuid import uuid4

from pydantic import ValidationError

from assay_core.errors import InvalidInput, UpstreamRefused
from assay_core.protocol import Grade, Job, Receipt
from assay_core.submission import SubmissionMeta, ToolCall
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.spec import LIMITS, Ending, Outcome
from control_plane.bench_client import TokenRefused
from control_plane.campaigns.agent_phase import recorded
from control_plane.campaigns.context import Context
from control_plane.campaigns.models import Work
from control_plane.campaigns.states import AttemptStatus, Cause
from control_plane.records.event_log import EventLog
from control_plane.regrading.models import Bill
from control_plane.store.attempts import Pending

MAX_GRADINGS = 3
# These score 0 whatever the agent left, so nothing of it is sent.
FORFEITS = {Ending.TIMED_OUT, Ending.AGENT_CRASHED}


class Stuck(Exception):
    pass


class GradingPhase:
    def __init__(self, context: Context, attempt: Pending) -> None:
        self._context = context
        self._attempt = attempt
        self._folder = context.folder(attempt)
        # What is in the attempt's judge columns already, and the part of that which each job has cost.
        self._spent = Bill()
        self._billed: dict[str, Bill] = {}
        # A move to grading that waits to be written with the next, since the grade came with the receipt.
        self._unwritten: dict[str, Any] = {}

    async def resume(self) -> None:
        """Goes on from the outcome that an earlier control plane left on disk."""
        context, attempt = self._context, self._attempt
        row = await context.attempts.get(context.campaign.campaign_id, attempt.attempt_id)
        self._spent = Bill.model_validate(row, from_attributes=True)
        self._billed = {row.grading_job_id: context.meter.bill(row.grade)} if row.grading_job_id else {}
        target = AttemptStatus.GRADING if attempt.grading_job_id else AttemptStatus.SUBMITTING
        if outcome := read_outcome(self._folder):
            with closing(EventLog(self._folder.events)) as log:
                await context.move(attempt, target, **recorded(outcome, log))
        elif row.work and attempt.grading_job_id and context.bench.extensions:
            # The server has the whole submission, and is never sent it again.
            outcome = in_brief(row.work, None)
            await context.move(attempt, target, cause=None, error=None)
        else:
            await self._give_up_outcome(target)
            return
        await self.run(outcome)

    async def _give_up_outcome(self, through: AttemptStatus) -> None:
        """Only this attempt fails. A retry goes on from its transcript."""
        forgotten = {"work": None, "grade": None, "grading_job_id": None, "idempotency_key": uuid4().hex}
        await self._context.move(self._attempt, through, **forgotten)
        self._folder.outcome.replace(self._folder.outcome.with_suffix(".damaged"))
        error = "Its outcome.json is damaged, so there is nothing to submit. `assay retry` goes on from its transcript."
        await self._context.move(self._attempt, AttemptStatus.FAILED, cause=Cause.INFRASTRUCTURE, error=error)

    async def run(self, outcome: Outcome) -> None:
        meter = self._context.meter
        try:
            job = await self._graded(outcome)
            status, values = conclude(outcome, job.result, job.error)
            added = meter.bill(job.result, since=self._billed.get(job.job_id))
            meter.charge(added)
            values |= vars(self._spent.plus(added))
        except Stuck as stuck:
            status, values = conclude(outcome, None, str(stuck))
        except TokenRefused:
            raise
        except (UpstreamRefused, InvalidInput) as refusal:
            status, values = conclude(outcome, None, str(refusal), Cause.INFRASTRUCTURE)
        # An earlier grade stays, since it says what the judges have been paid for.
        if values["grade"] is None:
            del values["grade"]
        await self._context.move(self._attempt, status, **self._unwritten, **values)

    async def _graded(self, outcome: Outcome) -> Job:
        bench = self._context.bench
        if self._context.judges_are_capped:
            self._context.meter.check_cap()
        if job_id := self._attempt.grading_job_id:
            job = await ended_job(self._context, job_id)
        else:
            job = await self._submit(outcome, self._attempt.idempotency_key)
        for _ in range(1, MAX_GRADINGS):
            if is_scored(job.result):
                break
            if bench.extensions:
                await self._context.ask_bench(bench.retry_job, job.job_id)
                job = await ended_job(self._context, job.job_id)
            else:
                job = await self._submit(outcome, uuid4().hex)
        return job

    async def _submit(self, outcome: Outcome, key: str) -> Job:
        context, attempt = self._context, self._attempt
        receipt = await send(context, context.run_id(attempt), attempt.question_id, key, outcome, self._folder)
        ids = {"idempotency_key": key, "benchmark_attempt_id": receipt.attempt_id, "grading_job_id": receipt.job_id}
        if receipt.job and is_scored(receipt.job.result):
            self._unwritten = {"via": AttemptStatus.GRADING, **ids}
            return receipt.job
        await context.move(attempt, AttemptStatus.GRADING, **ids)
        return await ended_job(context, str(receipt.job_id))


async def send(
    context: Context, run_id: str, question_id: str, key: str, outcome: Outcome, folder: AttemptFolder
) -> Receipt:
    names = [] if outcome.ending in FORFEITS else outcome.artifacts
    files = {name: folder.workspace / name for name in names}
    meta = submission_meta(outcome, context.bench.max_meta_bytes)
    meta.no_model = context.campaign.configuration.agent == "reference"
    receipt = await context.ask_bench(context.bench.submit, run_id, question_id, key, meta, files)
    if not receipt.job_id:
        raise UpstreamRefused("The benchmark server took the submission but opened no grading job.")
    return receipt


async def ended_job(context: Context, job_id: str) -> Job:
    seconds = context.bench_settings.grading_seconds
    try:
        async with asyncio.timeout(seconds):
            while (job := await context.ask_bench(context.bench.poll_job, job_id)).is_open:
                pass
    except TimeoutError:
        raise Stuck(f"The benchmark server gave no grade in {seconds:g} s (benchmark.grading_seconds).") from None
    return job


def read_outcome(folder: AttemptFolder) -> Outcome | None:
    """None if it is missing, or a power cut has garbled it."""
    try:
        return Outcome.model_validate_json(folder.outcome.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def in_brief(work: Work, error: str | None) -> Outcome:
    """Enough of an outcome to conclude the attempt, though not to submit it."""
    return Outcome(ending=work.ending, answer=work.answer, artifacts=work.artifacts, error=error)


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


def is_scored(grade: Grade | None) -> bool:
    # The original server reports its own fault as a score of 0.
    return grade is not None and grade.run_status != "grading_error" and grade.overall_weighted_score is not None


def is_empty(outcome: Outcome) -> bool:
    return not outcome.answer.strip() and not outcome.artifacts


def conclude(
    outcome: Outcome, grade: Grade | None, fault: str, cause: Cause = Cause.GRADER
) -> tuple[AttemptStatus, dict[str, Any]]:
    """The attempt's final state and columns. The agent's failures score 0; ours have no score."""
    zero = {"grade": grade, "score": 0.0, "passed": False, "error": outcome.error}
    if outcome.ending == Ending.TIMED_OUT:
        return AttemptStatus.TIMED_OUT, zero | {"cause": Cause.AGENT_LIMIT}
    if outcome.ending == Ending.AGENT_CRASHED:
        return AttemptStatus.FAILED, zero | {"cause": Cause.AGENT_ERROR}
    if grade is None or not is_scored(grade):
        return AttemptStatus.FAILED, {"grade": grade, "cause": cause, "error": fault or "The grader gave no score."}
    # The original server gives points for failing everything when the weights are small.
    empty = is_empty(outcome)
    score = grade.overall_weighted_score if grade.passed_count and not empty else 0.0
    limit = {"cause": Cause.AGENT_LIMIT, "error": outcome.error} if outcome.ending in LIMITS else {}
    return AttemptStatus.COMPLETED, {"grade": grade, "score": score, "passed": grade.passed and not empty, **limit}
