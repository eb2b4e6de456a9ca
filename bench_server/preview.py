"""A question as a visitor may read it, without starting any clock."""

from assay_core.protocol import FileDescriptor, QuestionSummary
from assay_core.question import Criterion, Reference
from bench_server.accounts import Visitor
from bench_server.catalog import Entry


class Preview(QuestionSummary):
    criteria_count: int
    needs_judge: bool
    turns: int = 1
    # For someone who is signed in.
    prompt: str | None = None
    data_files: list[FileDescriptor] | None = None
    # For the bank's owner.
    follow_ups: list[str] | None = None
    scoring_checklist: list[Criterion] | None = None
    reference_answers: list[Reference] | None = None


def preview(entry: Entry, visitor: Visitor | None) -> Preview:
    question = entry.frozen.question
    shown = Preview(
        **dict(entry.summary), criteria_count=len(question.scoring_checklist), needs_judge=entry.frozen.needs_judge
    )
    shown.turns = question.turns
    if visitor:
        shown.prompt, shown.data_files = question.human_prompt_seed, entry.frozen.data_files
    if visitor and visitor.owns(entry.owner):
        shown.scoring_checklist, shown.reference_answers = question.scoring_checklist, question.reference_answers
        shown.follow_ups = question.follow_ups
    return shown
