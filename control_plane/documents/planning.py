"""Which sections a batch draws on, and how many model calls that takes."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from math import ceil

from control_plane.documents.models import Plan
from control_plane.documents.reading import Document, Section

PER_CALL = 20


def shares(sections: Sequence[Section], count: int) -> Counter[int]:
    """How many questions each section gets, by its index: at even steps through all of the text."""
    ends = list(accumulate(len(section.text) for section in sections))
    return Counter(bisect_right(ends, (step + 0.5) * ends[-1] / count) for step in range(count))


def most_calls(count: int) -> int:
    """For one section. The last call refills a shortfall."""
    return ceil(count / PER_CALL) + 1


def plan_of(documents: Sequence[Document], count: int, cap_usd: float | None) -> tuple[Plan, list[tuple[Section, int]]]:
    """The plan, and the sections that it uses with the number of questions for each."""
    sections = [section for document in documents for section in document.sections]
    used = [(sections[index], share) for index, share in shares(sections, count).items()]
    notes = [note for document in documents for note in document.notes]
    if unread := len(sections) - len(used):
        missed = {section.file for section in sections} - {section.file for section, _ in used}
        none = f" Nothing is from {', '.join(sorted(missed))}." if missed else ""
        notes.append(f"{unread} of {len(sections)} sections are not used. More questions cover more.{none}")
    if cap_usd is None:
        notes.append("The model's price is unknown, so only the number of calls limits what this spends.")
    most = sum(most_calls(share) for _, share in used)
    return Plan(calls=most - len(used), max_calls=most, max_cost_usd=cap_usd, notes=notes), used
