"""Adds results up, and writes the report's files."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

from assay_core.paths import write_atomically
from assay_core.terminal import plain
from bench_server.offline.records import Record

_GROUPINGS: dict[str, Callable[[Record], Iterable[str]]] = {
    "question": lambda record: [f"{record.question_id}:{record.mode}"],
    "capability": lambda record: set(record.capabilities),
    "task_type": lambda record: [record.task_type or "unknown"],
    "domain": lambda record: [record.domain or "unknown"],
    "mode": lambda record: [record.mode],
    "model": lambda record: [record.model_name or "unknown"],
}
_WITH_A_FILE = ("question", "capability", "model")
_MARKDOWN = re.compile(r"[\\`*|<>\[\]&]|(?<!\w)_|_(?!\w)")


@dataclass(frozen=True)
class Totals:
    results: int
    # A result that was not graded has no score, and counts in nothing below.
    scored: int
    questions_passed: int
    # Criteria.
    passed: int
    total: int
    pass_rate: float | None
    weighted_pass_rate: float | None


def add_up(records: Sequence[Record]) -> Totals:
    scored = [record for record in records if record.score is not None]
    passed, total = sum(record.passed_count for record in scored), sum(record.total_count for record in scored)
    return Totals(
        results=len(records),
        scored=len(scored),
        questions_passed=sum(record.passed for record in scored),
        passed=passed,
        total=total,
        pass_rate=passed / total if total else None,
        weighted_pass_rate=fmean(record.score or 0 for record in scored) if scored else None,
    )


def headline(records: Sequence[Record]) -> str:
    totals = add_up(records)
    return (
        f"Mean score {_figure(totals.weighted_pass_rate)}, with {totals.scored} of {totals.results} results scored. "
        f"{totals.questions_passed} passed; so did {totals.passed} of {totals.total} criteria."
    )


def write_report(records: Sequence[Record], folder: Path, prefix: str = "") -> Path:
    """Returns the path of the Markdown report."""
    sections = [f"# Benchmark report\n\n{headline(records)}\n"]
    for name, keys in _GROUPINGS.items():
        groups = _breakdown(records, keys)
        if name in _WITH_A_FILE:
            scores = json.dumps({key: asdict(totals) for key, totals in groups.items()}, indent=2)
            write_atomically(folder / f"{prefix}scores_by_{name}.json", scores + "\n")
        sections.append(_table(name.replace("_", " "), groups))
    report = folder / f"{prefix}final_report.md"
    write_atomically(report, "\n".join(sections))
    return report


def _breakdown(records: Sequence[Record], keys: Callable[[Record], Iterable[str]]) -> dict[str, Totals]:
    groups = defaultdict(list)
    for record in records:
        for key in keys(record):
            groups[key].append(record)
    return {key: add_up(groups[key]) for key in sorted(groups)}


def _table(title: str, groups: dict[str, Totals]) -> str:
    lines = [f"## By {title}\n", f"| {title.capitalize()} | Mean score | Scored | Passed | Criteria passed |"]
    lines.append("|---|--:|--:|--:|--:|")
    for key, totals in groups.items():
        cells = [_MARKDOWN.sub(r"\\\g<0>", plain(key)), _figure(totals.weighted_pass_rate)]
        cells += [f"{totals.scored}/{totals.results}", str(totals.questions_passed), f"{totals.passed}/{totals.total}"]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _figure(score: float | None) -> str:
    return "none" if score is None else f"{score:.3f}"
