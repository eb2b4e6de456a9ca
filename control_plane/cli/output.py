"""What the commands print. Results go to standard output; progress and advice to standard error."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from assay_core.terminal import dollars, plain
from control_plane.address import Address

Json = dict[str, Any]

# With more attempts than this, the table keeps those that need a look.
MAX_ROWS = 200
_COLOURS = {
    "passed": "green",
    "completed": "green",
    "wrong": "red",
    "failed": "red",
    "crashed": "red",
    "timed out": "red",
}


def say(message: str) -> None:
    print(plain(message), file=sys.stderr, flush=True)


def announce(campaign: Json, address: Address) -> None:
    attempts = campaign["result_summary"]["attempts"]
    say(f"Campaign {campaign['campaign_id']}: {_subject(campaign)}, {attempts} attempt{'s' * (attempts != 1)}")
    if address.permanent:
        say(f"Watch it at {address.url}/campaigns/{campaign['campaign_id']}")
    for warning in campaign["warnings"]:
        say(f"Warning: {warning}")


def advise(campaign: Json) -> None:
    if campaign["status"] == "paused":
        say(f"To go on: assay resume {campaign['campaign_id']}")
    elif campaign["status"] == "failed" and (task := campaign["configuration"].get("public")):
        say(f"To run it again: assay public run {task['task']}")
    elif campaign["status"] == "failed" and (summary := campaign["result_summary"])["scored"] < summary["attempts"]:
        say(f"To redo the unscored attempts: assay retry {campaign['campaign_id']}")
    elif campaign["status"] == "active":
        say(f"It goes on in the running control plane. To stop it: assay cancel {campaign['campaign_id']}")


@contextmanager
def progress() -> Iterator[Callable[[Json], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        yield _ProgressLines().show
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}")
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda summary: bar.update(
            task, completed=summary["finished"], total=summary["attempts"], description=_tally(summary), refresh=True
        )


class _ProgressLines:
    def __init__(self) -> None:
        self._next_at = time.monotonic() + 5

    def show(self, summary: Json) -> None:
        if time.monotonic() >= self._next_at:
            self._next_at += 30
            say(f"{summary['finished']}/{summary['attempts']} done: {_tally(summary)}")


def _tally(summary: Json) -> str:
    unscored = summary["finished"] - summary["scored"]
    tally = f"{summary['passed']} passed, {summary['scored'] - summary['passed']} did not"
    return tally + (f", {unscored} unscored" if unscored else "")


def print_campaigns(listing: Json, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(listing))
    elif not listing["campaigns"]:
        print("No campaigns yet. Try: assay run --agent reference")
    else:
        rows = [_campaign_row(campaign) for campaign in listing["campaigns"]]
        _print_table(["ID", "Status", "Score", "Scored", "Tokens", "Cost", "Created", "Ran"], rows)


def _campaign_row(campaign: Json) -> list[str]:
    summary = campaign["result_summary"]
    return [
        campaign["campaign_id"][:8],
        campaign["status"],
        _number(summary["mean_score"]) + " (overridden)" * bool(summary["overridden"]),
        f"{summary['scored']}/{summary['attempts']}",
        f"{summary['usage']['total_tokens']:,}",
        dollars(summary["cost_usd"]),
        time.strftime("%Y-%m-%d %H:%M", time.localtime(campaign["created_at"])),
        _subject(campaign),
    ]


def print_campaign(campaign: Json, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(campaign), flush=True)
        return
    summary = campaign["result_summary"]
    lines = [f"Campaign {campaign['campaign_id']} is {campaign['status']}: {_subject(campaign)}", campaign["error"]]
    coverage = f"{summary['scored']} of {summary['attempts']} attempts scored"
    if summary["mean_score"] is None:
        lines.append(f"No score: {coverage}")
    else:
        low, high = summary["interval"]
        lines.append(f"Score {summary['mean_score']:.3f} (95% interval {low:.3f} to {high:.3f}), {coverage}")
        cut = f"; {summary['truncated']} stopped at a limit" if summary["truncated"] else ""
        lines.append(f"{_tally(summary)}{cut}")
        if summary["scored"] < summary["attempts"]:
            lines.append(
                "Passed: {passed}/{attempts} of all attempts, {passed}/{scored} of the scored".format(**summary)
            )
    lines += _turn_rates(summary["turns"]) if summary["turns"] else []
    if summary["overridden"]:
        lines.append(f"Overridden by hand: {summary['overridden']} of the scores")
    lines += _spending(summary)
    if (campaign["sandbox"] or {}).get("backend") == "unconfined":
        lines.append("Unconfined: the agent ran with no sandbox, and could have read the answers.")
    print("\n".join(plain(line) for line in lines if line), flush=True)


def _turn_rates(turns: Json) -> Iterator[str]:
    yield (
        "Turns passed: {passed}/{turns} ({rate:.1%}), pooled over {conversations} scored conversations; "
        "{truncated} stopped at a limit, {not_reached} not reached"
    ).format(**turns)
    for capability, rate in turns["by_capability"].items():
        yield "  {name}: {passed}/{turns} ({rate:.1%})".format(name=capability.replace("_", " "), **rate)


def _spending(summary: Json) -> Iterator[str]:
    usage = summary["usage"]
    if usage["total_tokens"]:
        parts = f"{usage['cache_read_tokens']:,} cached, {usage['reasoning_tokens']:,} reasoning"
        yield f"Agent: {usage['total_tokens']:,} tokens ({parts}), cost {dollars(summary['cost_usd'])}"
    if summary["judge_tokens"]:
        yield f"Judges: {summary['judge_tokens']:,} tokens, cost {dollars(summary['judge_cost_usd'])}"


def print_attempts(shown: Sequence[Json], total: int, *, repeated: bool) -> None:
    rows = [
        [
            attempt["question_id"] + (f" #{attempt['repeat'] + 1}" if repeated else ""),
            attempt["verdict"].replace("_", " "),
            _number(attempt["score"]) + " (overridden)" * attempt["overridden"],
            f"{attempt['usage']['total_tokens']:,}",
            _note(attempt),
        ]
        for attempt in shown
    ]
    if rows:
        _print_table(["Question", "Result", "Score", "Tokens", "Why"], rows)
    if hidden := total - len(shown):
        print(f"{hidden:,} attempts, the passed ones among them, are not listed. --json has them all.")
    if total:
        print()


def _note(attempt: Json) -> str:
    criteria = (attempt["result"] or {}).get("criteria_results", {})
    failed = [f"{key}: {result['reason']}" for key, result in criteria.items() if result["passed"] is False]
    if attempt["cause"]:
        return f"{attempt['cause'].replace('_', ' ')}: {attempt['error'] or 'the control plane stopped'}"
    return failed[0] + (f" (+{len(failed) - 1} more)" if len(failed) > 1 else "") if failed else ""


def _subject(campaign: Json) -> str:
    subject = f"{campaign['model_name']} (baseline)" if campaign["baseline"] else campaign["model_name"]
    subject += " (unconfined)" if (campaign["sandbox"] or {}).get("backend") == "unconfined" else ""
    return f"{campaign['label']}, {subject}" if campaign["label"] else subject


def _number(score: float | None) -> str:
    return "-" if score is None else f"{score:.3f}"


def _print_table(headers: list[str], rows: list[list[str]]) -> None:
    """The last column takes what width is left, and wraps. The second is a state."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [
        Column(header, no_wrap=True, justify="right" if header in {"Score", "Scored", "Tokens", "Cost"} else "left")
        for header in headers[:-1]
    ]
    table = Table(*columns, Column(headers[-1], overflow="fold"), box=None, pad_edge=False)
    for row in rows:
        cells = [Text(plain(cell)[:300]) for cell in row]
        cells[1].stylize(_COLOURS.get(row[1], "yellow"))
        table.add_row(*cells)
    Console(width=None if sys.stdout.isatty() else 200).print(table)
