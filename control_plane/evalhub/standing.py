"""A job's state and verdict, which follow from its campaigns and are never stored."""

from collections.abc import Sequence
from datetime import UTC, datetime

from control_plane.campaigns.models import Summary
from control_plane.campaigns.states import CampaignStatus
from control_plane.campaigns.views import CampaignView
from control_plane.evalhub.models import (
    BenchmarkResult,
    BenchmarkStatus,
    BenchmarkTest,
    Job,
    JobTest,
    Message,
    Part,
    State,
)
from control_plane.store.tables import CampaignRow

DEFAULT_THRESHOLD = 0.5
# A mean that equals its threshold must not miss it by a rounding error.
_SLACK = 1e-9
_STATES = {
    CampaignStatus.STARTING: State.PENDING,
    CampaignStatus.ACTIVE: State.RUNNING,
    CampaignStatus.PAUSED: State.RUNNING,
    CampaignStatus.CANCELLING: State.CANCELLED,
    CampaignStatus.CANCELLED: State.CANCELLED,
}


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def benchmark_state(campaign: CampaignRow | None) -> State:
    if campaign is None:
        return State.CANCELLED
    if campaign.status == CampaignStatus.DRAFT:
        return State.FAILED if campaign.error and not campaign.interrupted else State.PENDING
    # An agent that timed out or crashed fails its campaign, but has its score of 0, so the measurement is whole.
    whole = 0 < campaign.summary.scored == campaign.summary.attempts
    return _STATES.get(CampaignStatus(campaign.status), State.COMPLETED if whole else State.FAILED)


def has_work_left(campaign: CampaignRow | None) -> bool:
    """A regrade is no work of the job's: when it stops, its campaign goes back to how it stood."""
    if campaign and campaign.regrade and campaign.regrade.state == "running":
        return campaign.regrade.before.status == CampaignStatus.PAUSED
    return not benchmark_state(campaign).ended


def job_state(states: Sequence[State], *, cancelled: bool) -> State:
    if cancelled:
        return State.CANCELLED
    if len(set(states)) == 1:
        return states[0]
    return State.PARTIALLY_FAILED if all(state.ended for state in states) else State.RUNNING


def benchmark_status(index: int, part: Part, state: State, campaign: CampaignView | None) -> BenchmarkStatus:
    status = BenchmarkStatus(
        id=part.id, provider_id=part.provider_id, benchmark_index=index, campaign_id=part.campaign_id, status=state
    )
    if state.ended:
        status.result_interpretation, status.complements = part.result_interpretation, part.complements
    if campaign is None:
        status.error_message = Message(message="Its campaign has been deleted.", message_code="campaign_deleted")
        return status
    status.attempts, status.finished_attempts = campaign.result_summary.attempts, campaign.result_summary.finished
    status.started_at = moment(campaign.started_at)
    status.completed_at = moment(campaign.finished_at or campaign.updated_at) if state.ended else None
    if campaign.status == CampaignStatus.PAUSED:
        advice = f"Paused until `assay resume {campaign.campaign_id}`: {campaign.error}"
        status.error_message = Message(message=advice, message_code="campaign_paused")
    elif campaign.error and state != State.COMPLETED:
        status.error_message = Message(message=campaign.error, message_code="campaign_error")
    return status


def job_message(state: State, benchmarks: Sequence[BenchmarkStatus]) -> Message:
    ended = sum(one.status.ended for one in benchmarks)
    problems = [f" {one.id}: {one.error_message.message}" for one in benchmarks if one.error_message]
    text = f"{ended} of {len(benchmarks)} benchmarks have ended.{''.join(problems[:3])}"
    return Message(message=text, message_code=f"evaluation_job_{state}")


def common_metrics(summary: Summary) -> dict[str, float]:
    low, high = summary.interval or (None, None)
    figures = {
        "mean_score": summary.mean_score,
        "interval_low": low,
        "interval_high": high,
        "pass_rate": summary.passed / summary.scored if summary.scored else None,
        "scored": summary.scored,
        "attempts": summary.attempts,
        "total_tokens": summary.usage.total_tokens,
        "cost_usd": summary.cost_usd,
    }
    return {name: value for name, value in figures.items() if value is not None}


def benchmark_result(index: int, part: Part, state: State, metrics: dict[str, float]) -> BenchmarkResult:
    """Only a benchmark with a score for every attempt gets a verdict."""
    artifacts = {"campaign_id": part.campaign_id, "page": f"/campaigns/{part.campaign_id}"}
    result = BenchmarkResult(
        id=part.id, provider_id=part.provider_id, benchmark_index=index, metrics=metrics, artifacts=artifacts
    )
    metric, threshold = part.primary_score.metric, part.threshold
    if state == State.COMPLETED and threshold is not None and (score := metrics.get(metric)) is not None:
        passed = (threshold - score if part.primary_score.lower_is_better else score - threshold) >= -_SLACK
        result.test = BenchmarkTest(
            primary_score=score, primary_score_metric=metric, threshold=threshold, passed=passed
        )
        # EvalHub's SDK drops every `test`.
        result.metrics |= {"threshold": threshold, "pass": float(passed)}
    return result


def job_test(parts: Sequence[Part], results: Sequence[BenchmarkResult], threshold: float) -> JobTest | None:
    """Every benchmark counts, with or without a threshold of its own. If one has no score, there is no verdict."""
    total = 0.0
    for part, result in zip(parts, results, strict=True):
        if (score := result.metrics.get(part.primary_score.metric)) is None:
            return None
        total += part.weight * (1 - score if part.primary_score.lower_is_better else score)
    mean = total / sum(part.weight for part in parts)
    return JobTest(score=mean, threshold=threshold, passed=mean - threshold >= -_SLACK)


def log_lines(job: Job) -> list[str]:
    """In the order of time, so that a client that follows them sees each once."""
    entries = [(job.resource.created_at, f"Job {job.resource.id} was accepted.")]
    for one in job.status.benchmarks:
        reason = f" {one.error_message.message}" if one.error_message else ""
        entries.append((one.started_at, f"{one.id} started as campaign {one.campaign_id}."))
        entries.append((one.completed_at, f"{one.id} ended: {one.status}.{reason}"))
    return [f"{time.isoformat()} {text}\n" for time, text in sorted(entry for entry in entries if entry[0]) if time]
