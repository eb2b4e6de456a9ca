"""A draft, as REST and the pages show it."""

import hashlib
from typing import Any, Self

from pydantic import BaseModel

from assay_core.drafting import Fault, Proof
from assay_core.submission import Usage
from control_plane.authoring import question_text
from control_plane.authoring.models import DraftStatus, Refinement, Source, StoredFile
from control_plane.store.tables import DraftRow


def content_hash(row: DraftRow) -> str:
    files = sorted((path, file.sha256) for path, file in row.files.items())
    return hashlib.sha256(repr((row.question_yaml, files)).encode()).hexdigest()


class DraftSummary(BaseModel):
    draft_id: str
    owner_id: str
    shared: bool
    batch_id: str | None
    question_id: str | None
    intent: str | None
    status: DraftStatus
    # Of the question. It rises each time a published draft is revised.
    version: int
    model_written: bool
    source: Source
    source_session_id: str | None
    validation_errors: list[str]
    refinement_count: int
    usage: Usage
    cost_usd: float | None
    updated_at: float
    # Relative to the home.
    staging_path: str
    published_bank_id: str | None

    @classmethod
    def of(cls, row: Any, **more: Any) -> Self:
        """`row` is a `DraftRow`, or those of its columns that a list needs."""
        derived = {
            "source_session_id": row.source.session_id,
            "validation_errors": [fault.message for fault in row.faults],
            "staging_path": f"drafts/{row.draft_id}",
            **dict(row.spent),
            **more,
        }
        return cls(**{name: getattr(row, name) for name in cls.model_fields.keys() - derived}, **derived)


class DraftView(DraftSummary):
    question: dict[str, Any]
    question_yaml: str
    # The validation errors, with their lines.
    faults: list[Fault]
    files: dict[str, StoredFile]
    # The paths that the question declares or that its references name.
    needed_files: list[str]
    # Of the text and the files. An approval that gives it holds only for this content.
    content_hash: str
    evidence: dict[str, Any] | None
    # The answer that a proof expects to pass.
    source_answer: str | None
    # Of the present content only.
    proof: Proof | None
    refinements: list[Refinement]
    generator_id: str | None
    model_name: str | None
    template_id: str | None
    template_sha256: str | None
    # The published draft that this one is a new version of.
    revises: str | None
    published_question_id: str | None


def view_of(row: DraftRow) -> DraftView:
    made = row.generation
    return DraftView.of(
        row,
        question=question_text.parse(row.question_yaml),
        content_hash=content_hash(row),
        source_answer=row.work.meta.answer if row.work else None,
        generator_id=made and made.generator_id,
        model_name=made and made.model_name,
        template_id=made and made.template_id,
        template_sha256=made and made.template.sha256,
        published_question_id=row.question_id if row.published_bank_id else None,
    )
