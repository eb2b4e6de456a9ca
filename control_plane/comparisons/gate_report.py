"""A gate's result as Markdown for people, and as JUnit XML for a CI system."""

import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from assay_core.terminal import plain
from control_plane.comparisons.views import Comparison, Gate
from control_plane.comparisons.wording import score_facts, verdict_line

_MAX_ROWS = 50
_HEADINGS = {"unscored": "too many unscored attempts"}


def markdown(gate: Gate) -> str:
    comparison = gate.comparison
    sides = {"Baseline": comparison.baseline} if comparison else {}
    facts = {name: score_facts(scores) for name, scores in (sides | {"Candidate": gate.scores}).items()}
    blocks = [
        f"## Assay gate: {_HEADINGS.get(gate.status, gate.status)}",
        *(_text(check.reason) for check in gate.checks),
        *(f"To mend it: `{remedy.command}`" for remedy in gate.remedies),
        _table(["", *facts], [[name, *(side[name] for side in facts.values())] for name in facts["Candidate"]]),
        "Ranges are 95% intervals.",
        *(_comparison_blocks(comparison) if comparison else ()),
    ]
    return "\n\n".join(blocks) + "\n"


def _comparison_blocks(comparison: Comparison) -> Iterable[str]:
    yield f"### Is it better?\n\n{verdict_line(comparison)}"
    yield from map(_text, [*([comparison.to_settle.advice] if comparison.to_settle else []), *comparison.warnings])
    for title, fell in (("Lost", True), ("Gained", False)):
        rows = [
            [one.question_id, f"{one.baseline:.3f}", f"{one.candidate:.3f}", "yes" if one.flaky else ""]
            for one in comparison.changes
            if (one.candidate < one.baseline) == fell
        ]
        if rows:
            yield f"### {title}: {len(rows):,}"
            yield _table(["Question", "Baseline", "Candidate", "Flaky"], rows)
    if rows := [[one.field, str(one.baseline), str(one.candidate)] for one in comparison.configuration_differences]:
        yield "### Differences in configuration"
        yield _table(["Setting", "Baseline", "Candidate"], rows)


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    cells = [[_text(cell if len(cell) <= 200 else cell[:200] + "…") for cell in row] for row in rows[:_MAX_ROWS]]
    lines = [f"| {' | '.join(row)} |" for row in [headers, ["---"] * len(headers), *cells]]
    return "\n".join(lines) + (f"\n\nAnd {len(rows) - _MAX_ROWS:,} more." if len(rows) > _MAX_ROWS else "")


def _text(text: str) -> str:
    """Labels and ids are not ours, and must make no link, markup or table cell."""
    return re.sub(r"[\\`*_\[\]<>|&~$@#]", r"\\\g<0>", plain(text))


def junit_xml(gate: Gate) -> str:
    """One case a check, so that the file fails exactly when the gate does. One lost question is no regression."""
    statuses = [check.status for check in gate.checks]
    failures = statuses.count("regression")
    counts = {
        "tests": len(statuses),
        "failures": failures,
        "errors": len(statuses) - statuses.count("passed") - failures,
    }
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", {name: str(count) for name, count in counts.items()}, name="assay gate")
    for check in gate.checks:
        case = SubElement(suite, "testcase", classname="assay.gate", name=check.name)
        if check.status != "passed":
            tag = "failure" if check.status == "regression" else "error"
            SubElement(case, tag, type=check.status, message=plain(check.reason)).text = gate.markdown
    SubElement(suite, "system-out").text = gate.markdown
    # XML has no way to write these two.
    return re.sub("[\ufffe\uffff]", "\ufffd", tostring(root, encoding="utf-8", xml_declaration=True).decode())
