"""The one interface that every verifier implements."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from assay_core.question import Reference
from assay_core.submission import ToolCall, Usage


@dataclass(frozen=True)
class Submission:
    """Everything that a verifier may look at. Files are stored by hash, so only the keys carry their names."""

    answer: str = ""
    files: Mapping[str, Path] = field(default_factory=dict)
    tool_calls: Sequence[ToolCall] = ()
    num_turns: int = 0
    usage: Usage = field(default_factory=Usage)
    duration_ms: int = 0
    # Files of the question's own folder that its references name, such as a target structure.
    question_files: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Verdict:
    """`passed` is None when the criterion could not be judged, which is never the agent's fault."""

    passed: bool | None
    # What was found. Whoever submitted may read it, so it never gives an expected value away.
    reason: str
    # What was wanted. Only the bank's owner may read it.
    expected: str = ""


class Verifier(BaseModel):
    """A check whose fields are its reference. Building one proves the reference usable, without any submission."""

    @classmethod
    def from_reference(cls, reference: Reference) -> Self:
        return cls.model_validate(reference.value)

    def question_files(self) -> list[str]:
        """Private files of the question's folder that `check` reads, so that a run can freeze them."""
        return []

    @abstractmethod
    def check(self, submission: Submission) -> Verdict: ...
