"""The arithmetic of the leaderboard. `docs/leaderboard.md` states its rules."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import fsum

from pydantic import BaseModel, computed_field

from bench_server.catalog import Entry
from bench_server.store.history import Score


class Tally(BaseModel):
    # The sum of the questions' scores.
    points: float
    questions_scored: int
    questions_hosted: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def weighted_pass_rate(self) -> float | None:
        """The mean score, which questions that were not tried leave alone."""
        return self.points / self.questions_scored if self.questions_scored else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def coverage(self) -> float:
        return self.questions_scored / self.questions_hosted


class Totals(Tally):
    questions_passed: int
    # Submissions that rank. A question has one for each run.
    evaluations: int
    by_domain: dict[str, Tally]
    by_capability: dict[str, Tally]


class Scope:
    """The hosted questions that one leaderboard is about."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = {entry.summary.id: entry for entry in entries}
        summaries = [entry.summary for entry in self.entries.values()]
        self.domains = Counter(summary.domain for summary in summaries)
        self.capabilities = Counter(capability for summary in summaries for capability in summary.capability)

    def ranked(self, scores: Iterable[Score]) -> dict[str, list[Score]]:
        """By question. A score earned on other content under the same id is left out."""
        by_question: dict[str, list[Score]] = defaultdict(list)
        for score in scores:
            entry = self.entries.get(score.question_id)
            if entry and entry.frozen.version == score.version:
                by_question[score.question_id].append(score)
        return dict(by_question)

    def totals(self, ranked: Mapping[str, Sequence[Score]]) -> Totals:
        means = {question_id: mean_score(scores) for question_id, scores in ranked.items()}
        domains: dict[str, list[float]] = {name: [] for name in sorted(self.domains)}
        capabilities: dict[str, list[float]] = {name: [] for name in sorted(self.capabilities)}
        for question_id, mean in means.items():
            summary = self.entries[question_id].summary
            domains[summary.domain].append(mean)
            for capability in summary.capability:
                capabilities[capability].append(mean)
        return Totals(
            **dict(_tally(means.values(), len(self.entries))),
            questions_passed=sum(map(always_passed, ranked.values())),
            evaluations=sum(map(len, ranked.values())),
            by_domain={name: _tally(found, self.domains[name]) for name, found in domains.items()},
            by_capability={name: _tally(found, self.capabilities[name]) for name, found in capabilities.items()},
        )


def mean_score(scores: Sequence[Score]) -> float:
    return fsum([score.score for score in scores]) / len(scores)


def always_passed(scores: Sequence[Score]) -> bool:
    return all(score.passed for score in scores)


def _tally(means: Collection[float], hosted: int) -> Tally:
    # Rounded, so that 0.1 + 0.2 ties with 0.3.
    return Tally(points=round(fsum(means), 9), questions_scored=len(means), questions_hosted=hosted)
