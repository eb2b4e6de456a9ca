"""Why did this question regress? Its history, and two attempts at it side by side."""

import asyncio
from collections import defaultdict
from statistics import fmean
from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from assay_core.errors import NotFound
from assay_core.protocol import CriterionResult
from control_plane.accounts import User
from control_plane.analysis.divergence import shared_steps, steps_of
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.views import AttemptView, CampaignView
from control_plane.comparisons.artifacts import FileChange, Submitted, file_changes
from control_plane.comparisons.setups import behaviour_of
from control_plane.records.transcripts import NumberedEvent
from control_plane.store.results import ResultStore, Try

_MAX_EVENTS = 100_000
_SHOWN_EVENTS = 60

# A form sends an empty string for "no choice".
Chosen = Annotated[str | None, BeforeValidator(lambda text: text or None)]


class ExplanationRequest(BaseModel):
    question: str
    # Default: the latest campaign with a score for the question.
    candidate: Chosen = None
    # Default: the latest before the candidate that did better, else the latest before it.
    baseline: Chosen = None
    # By number. Default: the two that differ most in the direction of the change.
    baseline_attempt: int | None = None
    candidate_attempt: int | None = None


class HistoryAttempt(BaseModel):
    number: int
    verdict: str
    score: float | None


class HistoryEntry(BaseModel):
    campaign_id: str
    name: str
    created_at: float
    version: str | None
    mean_score: float | None
    passed: int
    scored: int
    overridden: int
    attempts: list[HistoryAttempt]


class Flip(BaseModel):
    criterion_id: str
    # Null where the attempt's grade has no such criterion.
    baseline: CriterionResult | None
    candidate: CriterionResult | None


class Branch(BaseModel):
    """An attempt, and its transcript from where it parts from the other's."""

    name: str
    attempt: AttemptView
    events: list[NumberedEvent]
    more_events: int


class Contrast(BaseModel):
    baseline: Branch
    candidate: Branch
    same_version: bool
    flipped: list[Flip]
    # Null if the transcripts never part.
    shared_steps: int | None
    files: list[FileChange]


class Explanation(BaseModel):
    question_id: str
    # Every campaign that the user may see, the latest first.
    history: list[HistoryEntry]
    # Whether one set-up both passed and failed this version before the candidate. Null if none tried it twice.
    already_flaky: bool | None
    # Null unless two campaigns have a score for it.
    contrast: Contrast | None


class Explainer:
    def __init__(self, campaigns: Campaigns, store: ResultStore) -> None:
        self._campaigns = campaigns
        self._store = store

    async def explain(self, user: User, request: ExplanationRequest) -> Explanation:
        tries: dict[str, list[Try]] = defaultdict(list)
        for one in await self._store.tries(user.user_id, request.question):
            tries[one.campaign_id].append(one)
        visible = await self._campaigns.visible(user)
        campaigns = sorted((one for one in visible if one.campaign_id in tries), key=lambda one: -one.created_at)
        history = [_entry(campaign, tries[campaign.campaign_id]) for campaign in campaigns]
        scored = [entry for entry in history if entry.scored]
        before = await self._named(user, request.baseline, history, request.question)
        after = await self._named(user, request.candidate, history, request.question)
        after = after or next((entry for entry in scored if entry is not before), None)
        if after and not before:
            older = [entry for entry in scored if entry.created_at < after.created_at]
            better = [entry for entry in older if (entry.mean_score or 0) > (after.mean_score or 0)]
            before = next(iter(better or older), None)
        earlier = [
            campaign
            for campaign in campaigns
            if not (before and after)
            or campaign.created_at < after.created_at
            or campaign.campaign_id == before.campaign_id
        ]
        reference, contrast = before or after, None
        if before and after and before.scored and after.scored:
            contrast = await self._contrast(user, before, after, request)
        return Explanation(
            question_id=request.question,
            history=history,
            already_flaky=_flaky(earlier, tries, reference.version if reference else None),
            contrast=contrast,
        )

    async def _named(
        self, user: User, campaign_id: str | None, history: list[HistoryEntry], question: str
    ) -> HistoryEntry | None:
        if campaign_id is None:
            return None
        campaign_id = (await self._campaigns.get(user, campaign_id)).campaign_id
        if entry := next((entry for entry in history if entry.campaign_id == campaign_id), None):
            return entry
        raise NotFound(f"Campaign {campaign_id} has no attempt at {question!r}.")

    async def _contrast(
        self, user: User, before: HistoryEntry, after: HistoryEntry, request: ExplanationRequest
    ) -> Contrast:
        rose = (after.mean_score or 0) > (before.mean_score or 0)
        chosen = [
            (before.campaign_id, _number(before, request.baseline_attempt, best=not rose)),
            (after.campaign_id, _number(after, request.candidate_attempt, best=rose)),
        ]
        attempts = [await self._campaigns.attempt(user, *which) for which in chosen]
        records = [await self._campaigns.record(user, *which) for which in chosen]
        logs = [(await record.events(0, _MAX_EVENTS)).events for record in records]
        steps = [[log[index] for index in steps_of([item.event for item in log])] for log in logs]
        shared = shared_steps(*([item.event for item in side] for side in steps))
        branches = []
        for entry, attempt, log, own in zip((before, after), attempts, logs, steps, strict=True):
            # Just after the last shared step, so that the thinking that led to the parting is shown.
            start = (
                len(log)
                if shared is None
                else own[shared - 1].sequence
                if shared
                else own[0].sequence - 1
                if own
                else 0
            )
            shown = log[start:][:_SHOWN_EVENTS]
            more = len(log) - start - len(shown)
            branches.append(Branch(name=entry.name, attempt=attempt, events=shown, more_events=more))
        old, new = (
            Submitted(record.files, set((attempt.result or {}).get("artifacts", [])))
            for record, attempt in zip(records, attempts, strict=True)
        )
        return Contrast(
            baseline=branches[0],
            candidate=branches[1],
            same_version=attempts[0].question.version == attempts[1].question.version,
            flipped=_flips(*attempts),
            shared_steps=shared,
            files=await asyncio.to_thread(file_changes, old, new),
        )


def _entry(campaign: CampaignView, tries: list[Try]) -> HistoryEntry:
    scores = [one.score for one in tries if one.score is not None]
    return HistoryEntry(
        campaign_id=campaign.campaign_id,
        name=campaign.label or campaign.model_name,
        created_at=campaign.created_at,
        version=tries[0].version,
        mean_score=fmean(scores) if scores else None,
        passed=sum(bool(one.passed) for one in tries),
        scored=len(scores),
        overridden=sum(one.overridden for one in tries),
        attempts=[HistoryAttempt(number=one.position + 1, verdict=one.verdict, score=one.score) for one in tries],
    )


def _flaky(campaigns: list[CampaignView], tries: dict[str, list[Try]], version: str | None) -> bool | None:
    """Two agents that disagree make no question flaky, so only runs of one set-up are pooled."""
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for campaign in campaigns:
        scored = [one for one in tries[campaign.campaign_id] if one.score is not None and one.version == version]
        outcomes[behaviour_of(campaign)] += [bool(one.passed) for one in scored]
    repeated = [passes for passes in outcomes.values() if len(passes) > 1]
    return any(len(set(passes)) > 1 for passes in repeated) if repeated else None


def _number(entry: HistoryEntry, wanted: int | None, *, best: bool) -> str:
    if wanted is None:
        scored = (attempt for attempt in entry.attempts if attempt.score is not None)
        wanted = (max if best else min)(scored, key=lambda attempt: attempt.score or 0).number
    elif all(attempt.number != wanted for attempt in entry.attempts):
        raise NotFound(f"Attempt {wanted} of campaign {entry.campaign_id} is not at this question.")
    return str(wanted)


def _flips(baseline: AttemptView, candidate: AttemptView) -> list[Flip]:
    before, after = ((attempt.result or {}).get("criteria_results", {}) for attempt in (baseline, candidate))
    return [
        Flip(criterion_id=key, baseline=before.get(key), candidate=after.get(key))
        for key in {**before, **after}
        if before.get(key, {}).get("passed") != after.get(key, {}).get("passed")
    ]
