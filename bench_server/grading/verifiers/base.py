"""The one interface that every verifier implements."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from assay_core.file_text import excerpt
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
    no_model: bool = False
    duration_ms: int = 0
    # Files of the question's own folder that its references name, such as a target structure.
    question_files: Mapping[str, Path] = field(default_factory=dict)
    # Submitted paths that are unchanged copies of the question's inputs.
    copied_inputs: frozenset[str] = frozenset()
    # Where CIFs may be sent for checking, if the operator allows it.
    checkcif_url: str | None = None


@dataclass(frozen=True)
class Verdict:
    """`passed` is None when the criterion could not be judged, which is never the agent's fault."""

    passed: bool | None
    # What was found. Whoever submitted may read it, so it never gives an expected value away.
    reason: str
    # What was wanted. Only the bank's owner may read it.
    expected: str = ""


class UnusableReference(Exception):
    """No submission could pass the criterion. The message is one line, and quotes no expected value."""


class Verifier(BaseModel):
    """A check whose fields are its reference. Building one proves the reference usable, without any submission."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    # The field that takes a reference's `value` when that is not a mapping.
    bare_value: ClassVar[str | None] = None
    needs_reference: ClassVar[bool] = True

    @classmethod
    def from_reference(cls, reference: Reference) -> Self:
        """Keys may stand inside `value` or beside it. Inside wins."""
        inside: Any = reference.value
        if not isinstance(inside, dict):
            if inside is not None and cls.bare_value is None:
                raise ValueError("value must be a mapping")
            inside = {cls.bare_value: inside}
        beside = reference.model_dump(exclude={"key", "value"}, exclude_none=True)
        return cls.model_validate(beside | {key: value for key, value in inside.items() if value is not None})

    def slow_problems(self) -> list[str]:
        """Faults of the reference that only a heavy library can see, for tools that check a bank."""
        return []

    def question_files(self) -> list[str]:
        """Private files of the question's folder that `check` reads, so that a run can freeze them."""
        return []

    @abstractmethod
    def check(self, submission: Submission) -> Verdict: ...


def listing(items: Sequence[str], limit: int = 6) -> str:
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(excerpt(item) for item in items[:limit]) + more


def all_of(verdicts: Sequence[Verdict]) -> Verdict:
    """Passes when every verdict does. Otherwise it tells of those that failed, or else could not be judged."""
    passed = next(outcome for outcome in (False, None, True) if any(v.passed is outcome for v in verdicts))
    telling = [verdict for verdict in verdicts if verdict.passed is passed]
    more = f"; and {len(telling) - 6} more" if len(telling) > 6 else ""
    return Verdict(
        passed,
        "; ".join(verdict.reason for verdict in telling[:6]) + more,
        "; ".join(dict.fromkeys(verdict.expected for verdict in telling if verdict.expected)),
    )
