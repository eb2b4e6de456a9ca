"""What a regrade would do, worked out from its plan."""

from collections.abc import Iterable, Sequence

from control_plane.prices import Prices
from control_plane.regrading.grades import outlook
from control_plane.regrading.models import CampaignPreview, Change, Effect, Preview
from control_plane.regrading.regrader import Step


def describe(preview: CampaignPreview, steps: Sequence[Step], prices: Prices) -> None:
    order = list(Effect)
    preview.changes = sorted(map(_change, steps), key=lambda change: order.index(change.effect))
    preview.flips = sum(change.effect == Effect.FLIPS for change in preview.changes)
    calls = [call for step in steps for call in step.judge_calls]
    preview.judge_calls = len(calls)
    foreseen = all(step.foreseen for step in steps)
    preview.judge_cost_usd = _total(prices.cost(call.judge, call.usage) for call in calls) if foreseen else None


def overall(campaigns: list[CampaignPreview]) -> Preview:
    return Preview(
        campaigns=campaigns,
        flips=sum(campaign.flips for campaign in campaigns),
        judge_calls=sum(campaign.judge_calls for campaign in campaigns),
        judge_cost_usd=_total(campaign.judge_cost_usd for campaign in campaigns),
    )


def _total(costs: Iterable[float | None]) -> float | None:
    listed = list(costs)
    return None if None in listed else sum(filter(None, listed))


def _change(step: Step) -> Change:
    row = step.row
    names = ("attempt_id", "position", "question_id", "repeat", "score", "passed", "overridden")
    change = Change(**{name: getattr(row, name) for name in names}, effect=Effect.UNKNOWN)
    if not step.foreseen:
        change.note = "Its server can tell only by grading it, which may call judges."
        return change
    change.new_score, change.new_passed = outlook(row, step.foreseen)
    if change.new_score is None and step.judge_calls:
        change.effect = Effect.AWAITS_JUDGES
    elif change.new_score is None:
        results = step.foreseen.grade.criteria_results.values()
        change.effect = Effect.GRADER_FAULT
        change.note = " ".join(f"{one.criterion_id}: {one.reason}" for one in results if one.passed is None)
    elif row.passed is not None and change.new_passed != row.passed:
        change.effect = Effect.FLIPS
    else:
        change.effect = Effect.SAME_SCORE if change.new_score == row.score else Effect.SCORE_CHANGES
    return change
