"""A campaign's results question by question, and the scores that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from pydantic import BaseModel

from control_plane.analysis.scores import Interval, mean_with_interval, pass_all, pass_at

_USUAL_K = (1, 2, 3, 4, 5, 10, 20, 50, 100)


@dataclass(slots=True)
class QuestionResult:
    """All the repeats of one question in one campaign."""

    question_id: str
    attempts: int = 0
    passed: int = 0
    # Of the attempts that have one.
    scores: list[float] = field(default_factory=list)
    # Those that the scores were given under. Empty where the benchmark server does not say.
    versions: set[str] = field(default_factory=set)
    needs_judge: bool = False
    # Attempts in which a person has overridden a criterion.
    overridden: int = 0

    @property
    def mean(self) -> float | None:
        return fmean(self.scores) if self.scores else None

    @property
    def flaky(self) -> bool:
        return 0 < self.passed < len(self.scores)

    @property
    def variance(self) -> float | None:
        """Between repeats."""
        if len(self.scores) < 2:
            return None
        mean = fmean(self.scores)
        return sum((score - mean) ** 2 for score in self.scores) / (len(self.scores) - 1)


# By question id, in the campaign's order.
Results = Mapping[str, QuestionResult]


class Reliability(BaseModel):
    k: int
    # At least one of k tries passes.
    pass_at_k: float
    # All k pass: pass^k.
    pass_all_k: float
    # Those with at least k scored attempts.
    questions: int


class Flaky(BaseModel):
    question_id: str
    passed: int
    scored: int


class Scores(BaseModel):
    mean_score: float | None = None
    interval: Interval | None = None
    pass_rate: float | None = None
    pass_rate_interval: Interval | None = None
    reliability: list[Reliability] = []
    flaky: list[Flaky] = []


def scores_of(results: Results) -> Scores:
    scored = [result for result in results.values() if result.scores]
    if not scored:
        return Scores()
    mean_score, interval = mean_with_interval([fmean(result.scores) for result in scored])
    counts = [(result.passed, len(result.scores)) for result in scored]
    pass_rate, pass_rate_interval = mean_with_interval([passed / tries for passed, tries in counts])
    most = max(tries for _, tries in counts)
    return Scores(
        mean_score=mean_score,
        interval=interval,
        pass_rate=pass_rate,
        pass_rate_interval=pass_rate_interval,
        reliability=[_reliability(k, counts) for k in sorted({*_USUAL_K, most}) if k <= most],
        flaky=[
            Flaky(question_id=one.question_id, passed=one.passed, scored=len(one.scores)) for one in scored if one.flaky
        ],
    )


def _reliability(k: int, counts: list[tuple[int, int]]) -> Reliability:
    enough = [(passed, tries) for passed, tries in counts if tries >= k]
    return Reliability(
        k=k,
        pass_at_k=fmean(pass_at(k, *count) for count in enough),
        pass_all_k=fmean(pass_all(k, *count) for count in enough),
        questions=len(enough),
    )


def repeat_variance(results: Results) -> float | None:
    """How much a question's score varies from try to try. None without repeats."""
    known = [variance for result in results.values() if (variance := result.variance) is not None]
    return fmean(known) if known else None
