"""Campaigns and attempts as REST, the pages and the command line show them."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from assay_core.protocol import TaskEntry
from assay_core.submission import Usage
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox.policy import Backend, SandboxPolicy
from control_plane.campaigns.models import Configuration, EarlierTry, Origin, Provenance, Summary, TaskPayload
from control_plane.campaigns.states import AttemptStatus, CampaignStatus, Cause, Verdict
from control_plane.home import Home
from control_plane.regrading.models import GradeHistory, Regrade
from control_plane.store.tables import AttemptRow, CampaignRow


class AttemptView(BaseModel):
    attempt_id: str
    campaign_id: str
    question_id: str
    repeat: int
    # From 0, in the order of creation.
    position: int
    status: AttemptStatus
    verdict: Verdict
    score: float | None
    passed: bool | None
    # A person's verdict on a criterion is part of the score.
    overridden: bool
    grade_history: GradeHistory | None
    cause: Cause | None
    error: str | None
    error_layer: Literal["agent", "submission", "grading"] | None
    answer: str | None
    truncated: bool
    # It went on from its last step after an interruption.
    resumed: bool
    sandbox: Backend
    # Everything that was spent on it, earlier tries included.
    usage: Usage
    cost_usd: float | None
    judge_tokens: int
    judge_cost_usd: float | None
    active_ms: int
    earlier_tries: list[EarlierTry]
    result: dict[str, Any] | None
    question: TaskEntry
    task_payload: TaskPayload | None
    runtime_session_id: str
    idempotency_key: str
    # Relative to the home.
    workspace_path: str
    managed_run_id: str
    benchmark_attempt_id: str | None
    grading_job_id: str | None
    created_at: float
    updated_at: float

    @classmethod
    def of(cls, row: AttemptRow) -> Self:
        folder = AttemptFolder(Home(Path()).attempt_folder(row.campaign_id, row.position))
        return cls(
            **{name: getattr(row, name) for name in _SAME_IN_ATTEMPT_ROW},
            answer=row.work.answer if row.work else None,
            error_layer=_error_layer(row),
            result=_result(row),
            workspace_path=str(folder.workspace),
            managed_run_id=row.attempt_id,
        )


_SAME_IN_ATTEMPT_ROW = AttemptView.model_fields.keys() - {
    "answer",
    "error_layer",
    "result",
    "workspace_path",
    "managed_run_id",
}


def _error_layer(row: AttemptRow) -> str | None:
    if not row.error:
        return None
    if not row.work or row.cause in {Cause.AGENT_LIMIT, Cause.AGENT_ERROR}:
        return "agent"
    return "grading" if row.grading_job_id else "submission"


def _result(row: AttemptRow) -> dict[str, Any] | None:
    if not row.work:
        return None
    result = {
        "runtime": row.work.model_dump(exclude={"artifacts", "omitted"}),
        "artifacts": row.work.artifacts,
        "omitted_artifacts": row.work.omitted,
    }
    return result | row.grade.model_dump() | {"weighted_score": row.score} if row.grade else result


class CampaignView(BaseModel):
    campaign_id: str
    owner_id: str
    # A baseline's is the name of its agent.
    model_name: str
    baseline: bool
    label: str | None
    experiment: str | None
    origin: Origin | None
    # Whether its model key came with a request, and so is not stored.
    own_key: bool
    status: CampaignStatus
    error: str | None
    warnings: list[str]
    judges: list[str] | None
    regrade: Regrade | None
    sandbox: SandboxPolicy | None
    provenance: Provenance | None
    shared: bool
    archived: bool
    seconds_left: float | None = None
    result_summary: Summary
    configuration: Configuration
    # Null for the local benchmark server.
    benchmark_url: str | None
    benchmark_session_id: str | None
    benchmark_run_id: str | None
    # One per repeat.
    benchmark_run_ids: list[str]
    created_at: float
    updated_at: float
    started_at: float | None
    finished_at: float | None

    @classmethod
    def of(cls, row: CampaignRow, summary: Summary, **more: Any) -> Self:
        derived = {
            "baseline": row.configuration.baseline,
            "own_key": row.key_fingerprint is not None,
            "benchmark_run_id": next(iter(row.benchmark_run_ids), None),
            "result_summary": summary,
            "seconds_left": None,
        }
        return cls(**{name: getattr(row, name) for name in CampaignView.model_fields.keys() - derived} | derived | more)


class CampaignDetail(CampaignView):
    attempts: list[AttemptView]


class AttemptPage(BaseModel):
    attempts: list[AttemptView]
    total: int
