"""What is recorded about regrades and overrides, and what a preview says."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints

from assay_core.protocol import Grade
from control_plane.campaigns.models import Dollars


class RegradeRequest(BaseModel):
    # Pays the judges and changes no score, so that a preview is complete. The regrade then reuses their votes.
    ask_judges_only: bool = False
    # Replaces the spending cap if it is given. Null removes it.
    max_cost_usd: Dollars | None = None


class Standing(BaseModel):
    """Where a campaign stood before a regrade, and where it returns."""

    status: str
    error: str | None
    interrupted: bool


class Regrade(BaseModel):
    """A campaign's latest regrade."""

    state: Literal["running", "finished", "unfinished"] = "running"
    ask_judges_only: bool = False
    started_at: float
    before: Standing
    regraded: int = 0
    flipped: int = 0
    # Attempts that the grader failed on. They keep their grades.
    faults: int = 0
    # The reason, by question.
    needs_new_run: dict[str, str] = {}
    error: str | None = None


class EarlierGrade(BaseModel):
    """How an attempt stood, overrides included, when a regrade replaced its grade."""

    score: float | None
    passed: bool | None
    version: str | None
    grade: Grade | None
    replaced_at: float


class OverrideRequest(BaseModel):
    criterion_id: Annotated[str, StringConstraints(max_length=500)]
    # Null withdraws the override.
    passed: bool | None
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Override(OverrideRequest):
    # None where a regrade ended the override.
    user_id: str | None
    created_at: float


class Bill(BaseModel):
    judge_tokens: int = 0
    judge_cost_usd: float | None = 0

    def plus(self, other: "Bill", sign: int = 1) -> "Bill":
        mine, theirs = self.judge_cost_usd, other.judge_cost_usd
        cost = None if mine is None or theirs is None else mine + sign * theirs
        return Bill(judge_tokens=self.judge_tokens + sign * other.judge_tokens, judge_cost_usd=cost)


class Resubmission(BaseModel):
    catalog_hash: str
    job_id: str


class GradeHistory(BaseModel):
    earlier_grades: list[EarlierGrade] = []
    # Oldest first. The last one of a criterion decides.
    overrides: list[Override] = []
    # The grader's own grade, while an override is in force.
    before_overrides: Grade | None = None
    # What each regrade's job has been charged for so far, so that none is counted twice.
    bills: dict[str, Bill] = {}
    # Sent to a server that cannot regrade by itself, and not yet taken as the grade.
    resubmission: Resubmission | None = None

    @property
    def in_force(self) -> dict[str, Override]:
        latest = {override.criterion_id: override for override in self.overrides}
        return {key: override for key, override in latest.items() if override.passed is not None}


class Effect(StrEnum):
    FLIPS = "flips"
    SCORE_CHANGES = "score_changes"
    AWAITS_JUDGES = "awaits_judges"
    # Its server cannot say without grading it.
    UNKNOWN = "unknown"
    GRADER_FAULT = "grader_fault"
    SAME_SCORE = "same_score"


class Change(BaseModel):
    attempt_id: str
    position: int
    question_id: str
    repeat: int
    effect: Effect
    score: float | None
    passed: bool | None
    overridden: bool
    new_score: float | None = None
    new_passed: bool | None = None
    note: str = ""


class CampaignPreview(BaseModel):
    campaign_id: str
    name: str
    # Why it cannot be previewed.
    error: str | None = None
    # Without the attempts whose grade is the current one.
    changes: list[Change] = []
    flips: int = 0
    needs_new_run: dict[str, str] = {}
    judge_calls: int = 0
    # An estimate. None if a price, or the number of calls, is unknown.
    judge_cost_usd: float | None = 0


class Preview(BaseModel):
    campaigns: list[CampaignPreview]
    flips: int
    judge_calls: int
    judge_cost_usd: float | None


class Agreement(BaseModel):
    agreed: int = 0
    compared: int = 0


class JuryAgreement(Agreement):
    """Over the overrides in force on criteria that a jury decided."""

    overrides: int = 0
    by_judge: dict[str, Agreement] = {}
