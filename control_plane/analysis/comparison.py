"""Two campaigns, paired by question: a verdict, or the reasons why there can be none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import BaseModel

from assay_core.validation import some_of
from control_plane.analysis.paired import Verdict, change, paired_test
from control_plane.analysis.power import ToSettle, to_settle
from control_plane.analysis.results import Results, repeat_variance
from control_plane.analysis.scores import Interval

MAX_UNSCORED = 0.1


@dataclass(frozen=True)
class Side:
    campaign_id: str
    results: Results
    judges: Sequence[str] = ()
    state: Literal["running", "paused", "stopped"] = "stopped"

    @cached_property
    def means(self) -> dict[str, float]:
        """Of the questions that have a score. Kept, since a ranking pairs each campaign with every other."""
        return {key: mean for key, result in self.results.items() if (mean := result.mean) is not None}


class Remedy(BaseModel):
    """The action is also the name of the campaign's route to POST to."""

    action: Literal["regrade", "retry", "resume"]
    campaign_id: str

    @property
    def command(self) -> str:
        return f"assay {self.action} {self.campaign_id}"


class Obstacle(BaseModel):
    kind: Literal["no_questions", "versions", "judges", "coverage", "running"]
    message: str
    remedies: list[Remedy] = []


class QuestionChange(BaseModel):
    question_id: str
    baseline: float
    candidate: float
    # Its repeats disagree, in either campaign.
    flaky: bool


class Outcome(BaseModel):
    # These four are null if there are obstacles.
    verdict: Verdict | None = None
    # Candidate minus baseline.
    difference: float | None = None
    interval: Interval | None = None
    p_value: float | None = None
    # Those with a score in both campaigns. The two means are over these.
    questions: int
    baseline_score: float | None
    candidate_score: float | None
    # The largest change first.
    gained: list[str]
    lost: list[str]
    changes: list[QuestionChange]
    obstacles: list[Obstacle]
    warnings: list[str]
    to_settle: ToSettle | None = None


class Pairing(NamedTuple):
    # The questions that both campaigns have.
    shared: list[str]
    # Of those with a score in both: candidate minus baseline.
    differences: dict[str, float]
    obstacles: list[Obstacle]


def pair_up(baseline: Side, candidate: Side, max_unscored: float = MAX_UNSCORED) -> Pairing:
    shared = [key for key in baseline.results if key in candidate.results]
    before, after = baseline.means, candidate.means
    differences = {key: change(before[key], after[key]) for key in before if key in after}
    return Pairing(shared, differences, list(_obstacles(baseline, candidate, shared, list(differences), max_unscored)))


def compare(baseline: Side, candidate: Side, max_unscored: float = MAX_UNSCORED) -> Outcome:
    shared, differences, obstacles = pair_up(baseline, candidate, max_unscored)
    before, after = baseline.results, candidate.results
    means = {key: (baseline.means[key], candidate.means[key]) for key in differences}
    changed = sorted((key for key in means if differences[key]), key=lambda key: -abs(differences[key]))
    outcome = Outcome(
        questions=len(means),
        baseline_score=fmean(a for a, _ in means.values()) if means else None,
        candidate_score=fmean(b for _, b in means.values()) if means else None,
        gained=[key for key in changed if differences[key] > 0],
        lost=[key for key in changed if differences[key] < 0],
        changes=[
            QuestionChange(
                question_id=key,
                baseline=means[key][0],
                candidate=means[key][1],
                flaky=before[key].flaky or after[key].flaky,
            )
            for key in changed
        ],
        obstacles=obstacles,
        warnings=list(_warnings(before, after, shared, list(means))),
    )
    if obstacles:
        return outcome
    values = list(differences.values())
    outcome.verdict, outcome.difference, outcome.interval, outcome.p_value = paired_test(values)
    if outcome.verdict == "inconclusive":
        sides = [{key: results[key] for key in means} for results in (before, after)]
        repeats = [fmean(len(result.scores) for result in side.values()) for side in sides]
        outcome.to_settle = to_settle(values, [repeat_variance(side) for side in sides], repeats)
    return outcome


def shortfall(name: str, side: Side, questions: Sequence[str], max_unscored: float) -> Obstacle | None:
    """Why this campaign's scores on these questions are too few to judge by, if they are."""
    if side.state == "running":
        return Obstacle(kind="running", message=f"The {name} is still running. Wait until it ends.")
    attempts = sum(side.results[key].attempts for key in questions)
    unscored = attempts - sum(len(side.results[key].scores) for key in questions)
    if not side.results:
        return Obstacle(kind="coverage", message=f"The {name} has no attempts: it never started.")
    if not attempts or (unscored < attempts and unscored / attempts <= max_unscored):
        return None
    return Obstacle(
        kind="coverage",
        message=f"The {name} has no score for {unscored:,} of {attempts:,} attempts, and the limit is "
        f"{max_unscored * 100:g}%. Those that are missing may be the hard ones.",
        remedies=[Remedy(action="resume" if side.state == "paused" else "retry", campaign_id=side.campaign_id)],
    )


def _obstacles(a: Side, b: Side, shared: list[str], paired: list[str], max_unscored: float) -> Iterator[Obstacle]:
    sides = {"baseline": a, "candidate": b}
    short = [found for name, side in sides.items() if (found := shortfall(name, side, shared, max_unscored))]
    yield from short
    if not paired and not short:
        message = "No question has a score in both campaigns. Run both on the same questions."
        yield Obstacle(kind="no_questions", message=message)
    regrades = [Remedy(action="regrade", campaign_id=key) for key in dict.fromkeys([a.campaign_id, b.campaign_id])]
    if edited := [key for key in paired if len(a.results[key].versions | b.results[key].versions) > 1]:
        message = (
            f"The scores are for different versions of {some_of(edited)}. If only the rubric changed, a regrade "
            "mends that with no agent call. A changed prompt or input needs a new run."
        )
        yield Obstacle(kind="versions", message=message, remedies=regrades)
    judged = any(a.results[key].needs_judge and b.results[key].needs_judge for key in paired)
    if judged and a.judges and b.judges and sorted(a.judges) != sorted(b.judges):
        message = (
            f"The baseline was judged by {some_of(a.judges)}, and the candidate by {some_of(b.judges)}. "
            "A regrade puts a campaign before the current judges, with no agent call."
        )
        yield Obstacle(kind="judges", message=message, remedies=regrades)


def _warnings(before: Results, after: Results, shared: list[str], paired: list[str]) -> Iterator[str]:
    for name, own, other in (("baseline", before, after), ("candidate", after, before)):
        if alone := [key for key in own if key not in other]:
            yield f"Left out, as only the {name} has them: {some_of(alone)}."
    if unscored := sorted(set(shared) - set(paired)):
        yield f"Left out, for want of a score in both campaigns: {some_of(unscored)}."
    if unknown := [key for key in paired if not (before[key].versions and after[key].versions)]:
        yield f"The benchmark server gave no version of {some_of(unknown)}, so an edit between the runs would not show."
