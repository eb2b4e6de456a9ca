"""The parts of a draft, as they are stored and shown."""

import hashlib
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from assay_core.submission import SubmissionMeta, Usage

# The tag of a question that a model wrote or changed.
MODEL_WRITTEN = "model-written"

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class DraftStatus(StrEnum):
    INVALID = "invalid"
    READY = "ready_for_review"
    APPROVED = "approved"
    EXPORTED = "exported"
    PUBLISHED = "published"


LOCKED = {DraftStatus.EXPORTED, DraftStatus.PUBLISHED}


class Spent(BaseModel):
    usage: Usage = Field(default_factory=Usage)
    # None when a call's price is unknown.
    cost_usd: float | None = 0

    def __add__(self, other: Self) -> "Spent":
        cost = None if self.cost_usd is None or other.cost_usd is None else self.cost_usd + other.cost_usd
        return Spent(usage=self.usage + other.usage, cost_usd=cost)


class Source(BaseModel):
    """Where a draft came from."""

    # Such as session, attempt, upload or document.
    kind: str = "manual"
    # For a reader, such as a quoted passage.
    note: str = ""
    # The page that shows it.
    link: str | None = None
    session_id: str | None = None


class StoredFile(BaseModel):
    sha256: str
    size: int


class SourceWork(BaseModel):
    """Work that the draft should pass."""

    meta: SubmissionMeta
    files: dict[str, StoredFile] = {}


class Refinement(BaseModel):
    instruction: str | None
    # Unified, from the text before to the text after.
    diff: str
    created_at: float


class Template(BaseModel):
    """Tells a generator what to write, and which verifiers it may use. Fields of a team's own are kept."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    name: Words
    system_prompt: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50_000)]
    executable_verify_types: list[Words] = Field(min_length=1, max_length=200)
    template_version: Words | None = None
    domain: str | None = None
    purpose: str | None = None
    extraction_schema: dict[str, Any] | None = None

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_none=True).encode()).hexdigest()

    @property
    def question_keys(self) -> list[str] | None:
        """Of `extraction_schema.questions.item_schema`, which is a JSON schema or a mapping from key to advice."""
        part: Any = self.extraction_schema
        for step in ("questions", "item_schema"):
            part = part.get(step) if isinstance(part, dict) else None
        keys = part.get("properties", part) if isinstance(part, dict) else None
        return list(keys) if isinstance(keys, dict) and keys else None


class Generation(BaseModel):
    """How a draft was last written by a model. The template is a copy, so later changes to it leave the draft be."""

    generator_id: str
    model_name: str | None
    template_id: str
    template: Template
