"""Whether a campaign may pass a pull request's check."""

from typing import Literal, NamedTuple

from control_plane.analysis.comparison import Obstacle, Outcome

Status = Literal["passed", "regression", "inconclusive", "unscored"]
# 2 is for bad usage.
EXIT_CODES: dict[Status, int] = {"passed": 0, "regression": 1, "inconclusive": 3, "unscored": 4}
_GRAVEST_FIRST: list[Status] = ["unscored", "regression", "inconclusive", "passed"]


class Check(NamedTuple):
    status: Status
    reason: str


def gravest(checks: list[Check]) -> Status:
    return min((check.status for check in checks), key=_GRAVEST_FIRST.index)


def blocked(obstacles: list[Obstacle]) -> Check:
    unscored = any(obstacle.kind in {"coverage", "running"} for obstacle in obstacles)
    return Check("unscored" if unscored else "inconclusive", " ".join(obstacle.message for obstacle in obstacles))


def against_baseline(outcome: Outcome, margin: float) -> Check:
    if outcome.interval is None or outcome.difference is None:
        return blocked(outcome.obstacles)
    allowed, fall, worst = f"the margin of {margin:g}", -round(outcome.difference, 12), -outcome.interval[0]
    if outcome.verdict == "better":
        return Check("passed", f"The score rose by {-fall:.3f}, which is more than chance.")
    seen = f"The score fell by {fall:.3f}" if fall > 0 else "The score did not fall"
    if outcome.verdict == "worse" and fall > margin:
        return Check("regression", f"{seen}, which is beyond {allowed}.")
    count = f"{outcome.questions:,} question{'s' * (outcome.questions != 1)}"
    doubt = f"On {count}, a true fall of up to {worst:.3f} cannot be ruled out"
    if worst <= margin:
        return Check("passed", f"{seen}. {doubt}, which is within {allowed}.")
    # A small set never rules out a small fall, so to demand that would fail every harmless change.
    if fall <= 0:
        return Check("passed", f"{seen}. {doubt}; more questions would narrow that.")
    return Check("inconclusive", f"{seen}. {doubt}, which is beyond {allowed}. Add questions, or widen the margin.")


def against_floor(mean_score: float, floor: float) -> Check:
    if round(mean_score, 12) >= floor:
        return Check("passed", f"The score of {mean_score:.4g} reaches the minimum of {floor:g}.")
    return Check("regression", f"The score of {mean_score:.4g} is below the minimum of {floor:g}.")
