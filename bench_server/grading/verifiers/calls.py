"""Picks tool calls, and compares their arguments by value."""

import json
from collections.abc import Hashable
from typing import Annotated, Any

import regex
from pydantic import BeforeValidator, Field

from assay_core.file_text import as_list, excerpt
from assay_core.submission import ToolCall
from bench_server.grading.verifiers.base import Submission, Verifier
from bench_server.grading.verifiers.bounds import within
from bench_server.grading.verifiers.tokens import number_in

_LONGEST_NUMBER = 40


def _names(value: Any) -> Any:
    parts = (regex.split("[|,]", name) if isinstance(name, str) else [name] for name in as_list(value))
    return [name.strip() if isinstance(name, str) else name for names in parts for name in names]


# A list, or one text such as `a|b` or `a, b`.
Names = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_names)]


class CallVerifier(Verifier):
    """A check of the calls to the tools that `tool_name` lists, or to any tool."""

    tool_name: Names = Field(default=[])
    successful_only: bool = False

    def calls(self, submission: Submission) -> list[ToolCall]:
        return [
            call
            for call in submission.tool_calls
            if (not self.tool_name or call.tool_name in self.tool_name) and (call.succeeded or not self.successful_only)
        ]

    def describe_calls(self) -> str:
        return f"{'successful ' if self.successful_only else ''}calls to {' or '.join(self.tool_name) or 'any tool'}"


def calls_are_reported(submission: Submission) -> bool:
    """An empty list means that no tool was called only from a client that reports its turns."""
    return bool(submission.tool_calls or submission.num_turns)


def meaning(value: Any) -> Hashable:
    """Equal for 520, 520.0 and "520", and for true and "True", which are not 1."""
    if isinstance(value, dict):
        return frozenset((str(key), meaning(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(meaning, value))
    text = str(value)
    if text.lower() in ("true", "false"):
        return text.lower()
    if len(text) > _LONGEST_NUMBER:
        return text
    # A float would round a long id.
    number = int(text) if regex.fullmatch("-?[1-9][0-9]*", text) else number_in(text)
    return text if number is None else number


def matches(found: Any, wanted: Any, tolerance: float = 0) -> bool:
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(matches(*pair, tolerance) for pair in zip(found, wanted, strict=True))
    found, wanted = meaning(found), meaning(wanted)
    if tolerance and isinstance(found, int | float) and isinstance(wanted, int | float):
        return within(found, wanted, tolerance)
    return bool(found == wanted != "nan")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def shown(value: Any) -> str:
    return excerpt(as_text(value))
