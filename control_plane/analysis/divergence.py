"""Where two attempts at one question part: in their steps, and in their files."""

import difflib
from collections.abc import Sequence
from itertools import islice, zip_longest

from control_plane.attempt.spec import Event

# difflib takes quadratic time at worst.
_MAX_LINES = 2000
_MAX_DIFF_LINES = 200
_MAX_LINE_LENGTH = 400


def steps_of(events: Sequence[Event]) -> list[int]:
    """The indices of what the last fresh try was told, did, saw and answered.

    Thinking and remarks on the way are left out, since their wording differs between any two runs.
    """
    start = max((index + 1 for index, event in enumerate(events) if event.kind == "restart"), default=0)
    rest = range(start, len(events))
    steps = [index for index in rest if events[index].kind in {"user", "tool_call", "tool_result"}]
    return sorted(steps + [index for index in rest if events[index].kind == "message"][-1:])


def shared_steps(baseline: Sequence[Event], candidate: Sequence[Event]) -> int | None:
    """How many steps are alike before the first that is not. None if all are."""
    contents = [[(step.kind, step.tool_name, step.args, step.text) for step in side] for side in (baseline, candidate)]
    return next((count for count, (a, b) in enumerate(zip_longest(*contents)) if a != b), None)


def text_diff(baseline: str, candidate: str) -> tuple[list[str], bool]:
    """The lines of a unified diff, and whether some of it is left out."""
    before, after = baseline.splitlines(), candidate.splitlines()
    found = difflib.unified_diff(before[:_MAX_LINES], after[:_MAX_LINES], lineterm="")
    lines = list(islice(found, 2, _MAX_DIFF_LINES + 3))
    cut = len(lines) > _MAX_DIFF_LINES or max(len(before), len(after)) > _MAX_LINES
    cut |= any(len(line) > _MAX_LINE_LENGTH for line in lines)
    return [line[:_MAX_LINE_LENGTH] for line in lines[:_MAX_DIFF_LINES]], cut
