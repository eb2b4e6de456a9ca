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
    allowed, worst = f"the margin of {margin:g}", outcome.interval[0]
    if worst >= -margin:
        return Check("passed", f"A regression beyond {allowed} is ruled out.")
    if outcome.verdict == "worse" and round(outcome.difference, 12) < -margin:
        return Check("regression", f"The score fell by {-outcome.difference:.3f}, which is beyond {allowed}.")
    reason = f"A fall of up to {-worst:.3f} cannot be ruled out, which is beyond {allowed}."
    return Check("inconclusive", f"{reason} Add questions, or widen the margin.")


def against_floor(mean_score: float, floor: float) -> Check:
    if round(mean_score, 12) >= floor:
        return Check("passed", f"The score of {mean_score:.4g} reaches the minimum of {floor:g}.")
    return Check("regression", f"The score of {mean_score:.4g} is below the minimum of {floor:g}.")
