"""The states of campaigns and attempts, and the legal moves between them."""

from collections.abc import Mapping
from enum import StrEnum
from typing import TypeVar


class CampaignStatus(StrEnum):
    DRAFT = "draft"
    STARTING = "starting"
    ACTIVE = "active"
    PAUSED = "paused"
    CANCELLING = "cancelling"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class AttemptStatus(StrEnum):
    QUEUED = "queued"
    RUNTIME_STARTING = "runtime_starting"
    RUNNING = "running"
    SUBMITTING = "submitting"
    GRADING = "grading"
    CANCELLING = "cancelling"
    INTERRUPTED = "interrupted"
    COMPLETED = "completed"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"


class Cause(StrEnum):
    """Why an attempt was not simply graded. The agent answers for the first two, and we for the others."""

    AGENT_LIMIT = "agent_limit"
    AGENT_ERROR = "agent_error"
    INFRASTRUCTURE = "infrastructure"
    GRADER = "grader"


class Verdict(StrEnum):
    """An attempt's state and result in one word."""

    PASSED = "passed"
    PARTIAL = "partial"
    WRONG = "wrong"
    TIMED_OUT = "timed_out"
    CRASHED = "crashed"
    UNSCORED = "unscored"
    RUNNING = "running"
    GRADING = "grading"
    INTERRUPTED = "interrupted"
    QUEUED = "queued"
    CANCELLED = "cancelled"


_C, _A = CampaignStatus, AttemptStatus

CAMPAIGN_MOVES = {
    _C.DRAFT: {_C.STARTING},
    # Back to draft when the benchmark server is away, so that it can be started again.
    _C.STARTING: {_C.ACTIVE, _C.DRAFT, _C.FAILED, _C.CANCELLED},
    _C.ACTIVE: {_C.CANCELLING, _C.PAUSED, _C.COMPLETED, _C.FAILED},
    _C.PAUSED: {_C.ACTIVE, _C.CANCELLING},
    _C.CANCELLING: {_C.CANCELLED, _C.COMPLETED},
    # By a retry or a regrade.
    **{ended: {_C.ACTIVE} for ended in (_C.FAILED, _C.CANCELLED, _C.COMPLETED)},
}

ATTEMPT_MOVES = {
    _A.QUEUED: {_A.RUNTIME_STARTING, _A.CANCELLED},
    _A.RUNTIME_STARTING: {_A.RUNNING, _A.FAILED, _A.CANCELLED, _A.INTERRUPTED},
    _A.RUNNING: {_A.SUBMITTING, _A.CANCELLING, _A.FAILED, _A.CANCELLED, _A.INTERRUPTED},
    _A.SUBMITTING: {_A.GRADING, _A.TIMED_OUT, _A.FAILED, _A.CANCELLED, _A.INTERRUPTED},
    _A.GRADING: {_A.COMPLETED, _A.TIMED_OUT, _A.FAILED, _A.CANCELLED, _A.INTERRUPTED},
    _A.CANCELLING: {_A.CANCELLED},
    # It goes on from the last thing that was recorded.
    _A.INTERRUPTED: {_A.RUNTIME_STARTING, _A.SUBMITTING, _A.GRADING, _A.CANCELLED},
}

LIVE_CAMPAIGNS = frozenset({_C.STARTING, _C.ACTIVE, _C.CANCELLING})
ENDED_CAMPAIGNS = frozenset({_C.COMPLETED, _C.FAILED, _C.CANCELLED})
UNFINISHED_ATTEMPTS = frozenset(ATTEMPT_MOVES)

S = TypeVar("S", CampaignStatus, AttemptStatus)


def sources(moves: Mapping[S, set[S]], target: S) -> list[S]:
    """The states from which `target` may be reached."""
    return [state for state, targets in moves.items() if target in targets]
