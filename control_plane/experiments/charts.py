"""Where the marks of a score chart go. `assay/_score_chart.html` draws them as SVG."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from assay_core.terminal import dollars
from control_plane.analysis.scores import Interval
from control_plane.experiments.views import Experiment, History


@dataclass(frozen=True)
class Mark:
    # Along the horizontal axis, from 0 to 1.
    x: float
    score: float
    interval: Interval
    name: str
    # Shown beside it.
    text: str = ""
    series: int = 0
    hollow: bool = False


@dataclass(frozen=True)
class Chart:
    axis: str
    ticks: list[tuple[float, str]]
    marks: list[Mark]
    lines: list[list[Mark]]
    legend: list[str]


def _with_shared_labels(marks: list[Mark]) -> list[Mark]:
    """Marks that lie on one another get one label."""
    places = [(round(mark.x * 30), round(mark.score * 20)) for mark in marks]
    texts = defaultdict(list)
    for place, mark in zip(places, marks, strict=True):
        texts[place].append(mark.text)
    return [
        replace(mark, text=", ".join(dict.fromkeys(texts.pop(place, []))))
        for place, mark in zip(places, marks, strict=True)
    ]


def cost_chart(experiment: Experiment) -> Chart | None:
    """Without the variants whose cost is unknown, and those that have no rank."""
    placed = [
        (one, one.cost_per_attempt_usd, one.mean_score, one.interval)
        for one in experiment.variants
        if one.rank and one.cost_per_attempt_usd is not None and one.mean_score is not None and one.interval
    ]
    if not placed:
        return None
    dearest = max(cost for _, cost, _, _ in placed) or 1
    marks = {}
    for one, cost, score, interval in placed:
        hollow = one.campaign_id not in experiment.frontier
        marks[one.campaign_id] = Mark(cost / dearest, score, interval, one.name, str(one.number), hollow=hollow)
    ticks = [(share, dollars(share * dearest)) for share in (0, 0.5, 1)]
    return Chart(
        "Cost per scored attempt",
        ticks,
        _with_shared_labels(list(marks.values())),
        [[marks[one] for one in experiment.frontier]],
        [],
    )


def history_chart(history: History) -> Chart | None:
    if not history.points:
        return None
    first, last = history.points[0].started_at, history.points[-1].started_at
    legend = list(dict.fromkeys(point.series for point in history.points))
    marks: list[Mark] = []
    lines: list[list[Mark]] = []
    open_lines: dict[str, list[Mark]] = {}
    for point in history.points:
        x, series = (point.started_at - first) / (last - first) if last > first else 0.5, legend.index(point.series)
        partial = point.scored < point.attempts
        marks.append(Mark(x, point.mean_score, point.interval, point.name, str(series + 1), series, partial))
        # No line joins scores that cannot be compared.
        if point.caveats or point.series not in open_lines:
            lines.append([])
            open_lines[point.series] = lines[-1]
        open_lines[point.series].append(marks[-1])
    form = "%F" if last - first > 3 * 86_400 else "%d %b %R"
    ends = [(0.0, first), (1.0, last)] if last > first else [(0.5, first)]
    return Chart(
        "Start, in UTC",
        [(x, f"{datetime.fromtimestamp(at, UTC):{form}}") for x, at in ends],
        _with_shared_labels(marks),
        lines,
        legend,
    )
