"""What a report says, whether it is drawn as HTML or as PDF. Every figure comes from the campaign's rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from assay_core.pages import Templates
from assay_core.terminal import dollars
from control_plane.analysis.results import QuestionResult, Scores, scores_of
from control_plane.export.sheets import Json, failed_criteria

QUESTION_COLUMNS = ("Question", "Score", "Scored", "Passed", "Tokens", "What went wrong")
_NOTE_LENGTH = 300
_MAX_FAULTS = 3


class Bar(NamedTuple):
    label: str
    share: float
    figure: str


@dataclass(frozen=True)
class Report:
    title: str
    notices: list[str]
    figures: dict[str, str]
    charts: dict[str, list[Bar]]
    # The lowest score first.
    questions: list[tuple[str, ...]]
    configuration: dict[str, str]


@dataclass
class _Question(QuestionResult):
    tokens: int = 0
    faults: Counter[str] = field(default_factory=Counter)


@cache
def _templates() -> Templates:
    return Templates()


def _percent(share: float | None) -> str:
    return str(_templates().environment.filters["score"](share))


def build_report(campaign: Json, overview: Json, attempts: Iterable[Json]) -> Report:
    summary, questions = campaign["result_summary"], _by_question(attempts)
    notices = [campaign["error"], *campaign["warnings"]]
    if summary["overridden"]:
        notices.insert(0, f"Attempts with a criterion overridden by hand: {summary['overridden']:,}.")
    if unscored := summary["attempts"] - summary["scored"]:
        notices.insert(0, f"Attempts without a score, which the mean leaves out: {unscored:,}.")
    if campaign["origin"]:
        notices.append("This campaign was imported from a bundle. Its grades are as the bundle gave them.")
    return Report(
        title=campaign["label"] or campaign["model_name"],
        notices=list(filter(None, notices)),
        figures=_figures(summary, scores_of(questions)),
        charts={title: bars for title, bars in _charts(summary, overview) if bars},
        questions=_rows(questions.values()),
        configuration=_configuration(campaign),
    )


def _range(interval: Iterable[float | None] | None) -> str:
    return " to ".join(map(_percent, interval or [None]))


def _figures(summary: Json, scores: Scores) -> dict[str, str]:
    return {
        "Mean score": _percent(summary["mean_score"]),
        "95% interval": _range(summary["interval"]),
        "Scored": f"{summary['scored']:,} of {summary['attempts']:,} attempts",
        "Passed": f"{summary['passed']:,} of {summary['scored']:,} scored",
        "Pass rate": _percent(scores.pass_rate),
        "Pass rate's 95% interval": _range(scores.pass_rate_interval),
        "Tokens": f"{summary['usage']['total_tokens']:,}",
        "Agent's cost": dollars(summary["cost_usd"]),
        "Judges' cost": dollars(summary["judge_cost_usd"]),
        "Agent's time": _templates().environment.filters["duration"](summary["active_ms"] / 1000),
    }


def _charts(summary: Json, overview: Json) -> Iterator[tuple[str, list[Bar]]]:
    total, verdicts = max(1, summary["attempts"]), overview["by_verdict"].items()
    yield "Attempts by result", [Bar(name.replace("_", " "), count / total, f"{count:,}") for name, count in verdicts]
    for facet, slices in overview["breakdowns"].items():
        yield f"Score by {facet}", [_slice_bar(**one) for one in slices]


def _slice_bar(name: str, attempts: int, scored: int, mean_score: float | None, **_: object) -> Bar:
    return Bar(f"{name.replace('_', ' ')} ({scored:,} of {attempts:,} scored)", mean_score or 0, _percent(mean_score))


def _by_question(attempts: Iterable[Json]) -> dict[str, _Question]:
    questions: dict[str, _Question] = {}
    for attempt in attempts:
        question = questions.setdefault(attempt["question_id"], _Question(attempt["question_id"]))
        question.attempts += 1
        question.passed += bool(attempt["passed"])
        question.overridden += attempt["overridden"]
        question.tokens += attempt["usage"]["total_tokens"]
        question.scores += [] if attempt["score"] is None else [attempt["score"]]
        failed = [f"failed {name}" for name in failed_criteria(attempt)]
        question.faults.update([attempt["error"][:_NOTE_LENGTH]] if attempt["error"] else failed)
    return questions


def _commonest(faults: Counter[str]) -> str:
    named = [fault for fault, _ in faults.most_common(_MAX_FAULTS)]
    return "; ".join(named) + (f"; and {left:,} more" if (left := len(faults) - len(named)) else "")


def _rows(questions: Iterable[_Question]) -> list[tuple[str, ...]]:
    return [
        (
            one.question_id + " (flaky)" * one.flaky + " (overridden)" * bool(one.overridden),
            _percent(one.mean),
            f"{len(one.scores)} of {one.attempts}",
            str(one.passed),
            f"{one.tokens:,}",
            _commonest(one.faults),
        )
        for one in sorted(questions, key=lambda one: -1 if one.mean is None else one.mean)
    ]


def _configuration(campaign: Json) -> dict[str, str]:
    facts = {
        "Campaign": campaign["campaign_id"],
        "Status": campaign["status"],
        "Created": f"{datetime.fromtimestamp(campaign['created_at'], UTC):%F %R} UTC",
        "Model": None if campaign["baseline"] else campaign["model_name"],
        "Judges": campaign["judges"],
        "Sandbox": (campaign["sandbox"] or {}).get("backend"),
        **{name.replace("_", " ").capitalize(): value for name, value in campaign["configuration"].items()},
    }
    del facts["Question ids"]
    if facts.get("Public"):
        # Inspect's task has limits of its own.
        del facts["Max turns"], facts["Timeout seconds"]
    return {
        name: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in facts.items()
        if value
    }


def html_report(report: Report) -> bytes:
    return _templates().render("export/report.html", report=report, columns=QUESTION_COLUMNS).encode()
