"""Verifiers of a series of tool calls, such as a convergence test."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

from pydantic import AliasChoices, ConfigDict, Field, model_validator

from assay_core.submission import ToolCall
from bench_server.grading.verifiers.base import Submission, Verdict, listing
from bench_server.grading.verifiers.calls import CallVerifier, Names, as_text, matches, meaning, shown
from bench_server.grading.verifiers.trajectory import CallCountRange


def _varying(calls: Sequence[ToolCall], names: Iterable[str]) -> list[str]:
    """The arguments that differ between calls, or that only some of them have."""
    return [name for name in names if len({(name in call.args, meaning(call.args.get(name))) for call in calls}) > 1]


class _Series(CallVerifier):
    def series(self, submission: Submission, arguments: Sequence[str]) -> list[ToolCall]:
        """Without a tool's name, the arguments tell which calls belong."""
        return [call for call in self.calls(submission) if self.tool_name or call.args.keys() & arguments]


class SingleVariableSweep(_Series):
    bare_value = "expected_values"

    sweep_param: str = Field(pattern=r"\S", validation_alias=AliasChoices("tool_arg", "sweep_param"))
    exclude_params: Names = Field(default=[])
    expected_values: list[Any] = Field(default=[])

    @model_validator(mode="after")
    def _can_vary(self) -> Self:
        if len(set(map(meaning, self.expected_values))) == 1:
            raise ValueError("a sweep needs two or more different expected_values")
        return self

    def check(self, submission: Submission) -> Verdict:
        values = ", ".join(map(as_text, self.expected_values)) or "two or more values"
        expected = f"only {self.sweep_param} varies, over {values}, in {self.describe_calls()}"
        calls = self.series(submission, [self.sweep_param])
        if len(calls) < 2:
            return Verdict(False, f"a sweep takes two or more calls, and there are {len(calls)}", expected)
        if lacking := sum(self.sweep_param not in call.args for call in calls):
            return Verdict(False, f"{lacking} of the {len(calls)} calls lack the swept argument", expected)
        others = {name for call in calls for name in call.args} - {self.sweep_param, *self.exclude_params}
        if varying := _varying(calls, sorted(others)):
            return Verdict(False, f"other arguments vary: {listing(varying)}", expected)
        swept = {meaning(call.args[self.sweep_param]): shown(call.args[self.sweep_param]) for call in calls}
        passed = swept.keys() == set(map(meaning, self.expected_values)) if self.expected_values else len(swept) > 1
        return Verdict(passed, f"{self.sweep_param} was {listing(list(swept.values()))}", expected)


class ToolArgsConstant(_Series):
    # A key named after an argument gives its expected value.
    model_config = ConfigDict(extra="allow")
    bare_value = "expected_constant"

    param_names: Names = Field(min_length=1, validation_alias=AliasChoices("tool_arg", "param_names"))
    expected_constant: Any = None

    def check(self, submission: Submission) -> Verdict:
        wanted = {name: self._wanted(name) for name in self.param_names}
        parts = (name if value is None else f"{name} = {as_text(value)}" for name, value in wanted.items())
        expected = f"constant {', '.join(parts)} in {self.describe_calls()}"
        calls = self.series(submission, self.param_names)
        if len(calls) < 2:
            return Verdict(False, f"a batch takes two or more calls, and there are {len(calls)}", expected)
        if lacking := sum(not call.args.keys() >= wanted.keys() for call in calls):
            return Verdict(False, f"{lacking} of the {len(calls)} calls lack a required argument", expected)
        if varying := _varying(calls, wanted):
            return Verdict(False, f"arguments vary: {listing(varying)}", expected)
        given = calls[0].args
        passed = all(value is None or matches(given[name], value) for name, value in wanted.items())
        found = listing([f"{name} = {shown(given[name])}" for name in wanted])
        return Verdict(passed, f"all {len(calls)} calls have {found}", expected)

    def _wanted(self, name: str) -> Any:
        shared = self.expected_constant
        return (self.model_extra or {}).get(name, shared.get(name) if isinstance(shared, dict) else shared)


class ConsistentCalls(CallCountRange):
    min: int = Field(default=1, ge=0, validation_alias=AliasChoices("min", "min_calls"))
    pattern: Literal["sequential", "grouped"] = "sequential"
    tools: Names = Field(default=[])

    @model_validator(mode="after")
    def _has_a_group(self) -> Self:
        if self.pattern == "grouped" and not self.tools:
            raise ValueError("the pattern grouped needs tools")
        return self

    def check(self, submission: Submission) -> Verdict:
        verdict = super().check(submission)
        if not verdict.passed or self.pattern != "grouped":
            return verdict
        order = [call.tool_name for call in submission.tool_calls]
        passed = bool(order) and order == self.tools * (len(order) // len(self.tools))
        expected = f"{verdict.expected}, in whole repeats of {', '.join(self.tools)}"
        return Verdict(passed, f"the order of calls is {listing(order) or 'empty'}", expected)
