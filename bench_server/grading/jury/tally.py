"""From votes to a verdict. It takes more than half of the whole panel to pass."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Tally:
    # None while the missing votes could still decide.
    passed: bool | None
    tie: bool
    # Says nothing of the criterion or the reference, so anyone may read it.
    reason: str


def tally(votes: Sequence[bool | None]) -> Tally:
    ayes, missing, majority = votes.count(True), votes.count(None), len(votes) // 2 + 1
    tie = not missing and ayes * 2 == len(votes)
    reason = f"{ayes} of {len(votes)} {'judge' if len(votes) == 1 else 'judges'} passed it"
    reason += ", and a tie fails." if tie else f", and {missing} gave no verdict." if missing else "."
    if ayes < majority <= ayes + missing:
        return Tally(None, tie, f"Not graded: {reason}")
    return Tally(ayes >= majority, tie, reason)
