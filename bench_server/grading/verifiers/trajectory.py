"""Verifiers of the route that an agent took: its tool calls."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator
from pydantic_core import from_json

from assay_core.file_text import as_list
from assay_core.question import Reference
from bench_server.grading.verifiers.base import Submission, Verdict, Verifier, listing
from bench_server.grading.verifiers.calls import CallVerifier, Names, as_text, calls_are_reported, matches, shown
from bench_server.grading.verifiers.events import EventType, Source, events
from bench_server.grading.verifiers.numbers import read_numbers, show
from bench_server.grading.verifiers.tokens import Spellings, TokenSearch

NOT_REPORTED = "neither tool calls nor turns were reported"


def _tools_called(submission: Submission) -> str:
    names = [call.tool_name + ("" if call.succeeded else " (failed)") for call in submission.tool_calls]
    return f"the agent called {listing(list(dict.fromkeys(names)))}" if names else "no tool call was reported"


class ToolCalled(CallVerifier):
    bare_value = "tool_name"

    tool_name: Names = Field(min_length=1)

    def check(self, submission: Submission) -> Verdict:
        return Verdict(bool(self.calls(submission)), _tools_called(submission), self.describe_calls())


class _FieldCheck(CallVerifier):
    """Holds a named argument, or a field of a result, to a value or to words that it must contain."""

    bare_value = "expected"

    tool_arg: str = Field(pattern=r"\S")
    expected: Any = None
    tolerance: float = Field(default=0, ge=0)
    contains: Annotated[list[Spellings], BeforeValidator(as_list)] = Field(default=[])

    @classmethod
    def from_reference(cls, reference: Reference) -> Self:
        """An argument may itself be a mapping."""
        if isinstance(reference.value, dict) and not reference.value.keys() & {"expected", "contains"}:
            reference = reference.model_copy(update={"value": {"expected": reference.value}})
        return super().from_reference(reference)

    @model_validator(mode="after")
    def _wants_one_thing(self) -> Self:
        if (self.expected is None) != bool(self.contains):
            raise ValueError("give either a value or contains")
        return self

    def admits(self, found: Any) -> bool:
        if not self.contains:
            return matches(found, self.expected, self.tolerance)
        text, words = as_text(found), _Words(tokens=self.contains, whole_words=True)
        return bool(words.check(Submission(text)).passed)

    def describe(self) -> str:
        if self.contains:
            wanted = "containing " + ", ".join(" or ".join(map(repr, token)) for token in self.contains)
        else:
            wanted = f"= {as_text(self.expected)}" + (f" ± {show(self.tolerance)}" if self.tolerance else "")
        return f"{self.tool_arg} {wanted} in {self.describe_calls()}"


class _Words(TokenSearch):
    def check(self, submission: Submission) -> Verdict:
        text = submission.answer
        return self.search(text, "it", lambda: (number.value for number in read_numbers(text, thousands=False)))


class ToolArgsMatch(_FieldCheck):
    def check(self, submission: Submission) -> Verdict:
        given = [call.args[self.tool_arg] for call in self.calls(submission) if self.tool_arg in call.args]
        if not given:
            return Verdict(False, f"no call has the required argument; {_tools_called(submission)}", self.describe())
        fitting = [value for value in given if self.admits(value)]
        values = listing(list(dict.fromkeys(map(shown, fitting or given))))
        return Verdict(bool(fitting), f"{self.tool_arg} was {values}", self.describe())


class ToolObservationField(_FieldCheck):
    def check(self, submission: Submission) -> Verdict:
        for call in self.calls(submission):
            if self.tool_arg in (fields := _json_fields(call.observation_excerpt)):
                value = fields[self.tool_arg]
                reason = f"the first result with {self.tool_arg} gives {shown(value)}"
                return Verdict(self.admits(value), reason, self.describe())
        return Verdict(False, f"no result has the required JSON field; {_tools_called(submission)}", self.describe())


def _json_fields(observation: str) -> dict[str, Any]:
    """The object that an observation begins with. An excerpt may end inside it, in a field that is then dropped."""
    text = observation.lstrip()
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            return dict(json.JSONDecoder().raw_decode(text)[0])
        with suppress(ValueError):
            return dict(list(from_json(text, allow_partial="trailing-strings").items())[:-1])
    return {}


def _any_among(wanted: Sequence[str], seen: Iterable[str], noun: str) -> Verdict:
    kinds = sorted(set(seen))
    reason = f"{noun}: {', '.join(kinds)}" if kinds else "no successful tool call was reported"
    return Verdict(any(kind in kinds for kind in wanted), reason, " or ".join(wanted))


class EventTypeCalled(Verifier):
    bare_value = "types"

    types: Annotated[list[EventType], Field(min_length=1), BeforeValidator(as_list)]

    def check(self, submission: Submission) -> Verdict:
        return _any_among(
            self.types, (kind for event in events(submission.tool_calls) for kind in event.types), "events"
        )


class SourceTypeUsed(Verifier):
    bare_value = "sources"

    sources: Annotated[list[Source], Field(min_length=1), BeforeValidator(as_list)]

    def check(self, submission: Submission) -> Verdict:
        seen = [source for event in events(submission.tool_calls) for source in event.sources]
        if calls_are_reported(submission) and not submission.tool_calls:
            seen = ["model_only"]
        return _any_among(self.sources, seen, "sources")


class CallCountRange(CallVerifier):
    bare_value = "range"

    min: int = Field(default=0, ge=0, validation_alias=AliasChoices("min", "min_calls"))
    max: int | None = Field(default=None, ge=0, validation_alias=AliasChoices("max", "max_calls"))

    @model_validator(mode="before")
    @classmethod
    def _from_pair(cls, raw: dict[str, Any]) -> dict[str, Any]:
        if "range" not in raw:
            return raw
        if not isinstance(raw["range"], list) or len(raw["range"]) != 2:
            raise ValueError("give [low, high], or min and max")
        return raw | dict(zip(("min", "max"), raw["range"], strict=True))

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.max is None and not self.min:
            raise ValueError("give a max, or a min above 0")
        if self.max is not None and self.min > self.max:
            raise ValueError("min must not exceed max")
        return self

    def check(self, submission: Submission) -> Verdict:
        expected = f"{self.min} {'or more' if self.max is None else f'to {self.max}'} {self.describe_calls()}"
        if not calls_are_reported(submission):
            return Verdict(False, NOT_REPORTED, expected)
        count = len(self.calls(submission))
        passed = self.min <= count and (self.max is None or count <= self.max)
        return Verdict(passed, f"calls that count: {count} of {len(submission.tool_calls)}", expected)


class NoRetries(Verifier):
    needs_reference = False
    # A reference that is no mapping, such as `true`, says nothing more.
    bare_value = "unread"

    max: int = Field(default=0, ge=0)

    def check(self, submission: Submission) -> Verdict:
        expected = f"at most {self.max} repeated calls"
        if not calls_are_reported(submission):
            return Verdict(False, NOT_REPORTED, expected)
        repeats = [
            f"call {position} ({call.tool_name})"
            for position, (before, call) in enumerate(pairwise(submission.tool_calls), 2)
            if (before.tool_name, before.args) == (call.tool_name, call.args)
        ]
        reason = f"the same as the call before: {listing(repeats)}" if repeats else "no call repeats the one before"
        return Verdict(len(repeats) <= self.max, reason, expected)
