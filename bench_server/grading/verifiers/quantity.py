"""The strict verifier of one final value with its unit."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import regex
from pydantic import AliasChoices, Field, model_validator

from bench_server.grading.verifiers.base import Submission, Verdict, Verifier, listing
from bench_server.grading.verifiers.bounds import around, within
from bench_server.grading.verifiers.commitment import LIMIT
from bench_server.grading.verifiers.numbers import Number, read_numbers, show, stated_numbers
from bench_server.grading.verifiers.units import convert, is_unit, leading_unit

MAX_NUMBERS = 500
# "1.12 eV (1.79e-19 J)" says one thing twice, rounded.
_RESTATEMENT = 0.01
_FINAL = regex.compile(
    r"""(?:final\ (?:answer|value|result)|(?<=^[\W_]{0,8})answer(?=[*_\ ]{0,4}[:：])|最终答案|最终结果)
        (?P<mention>(?=\ (?!is\b)[a-z]))?[\s*_:：]*+
        (?P<statement>(?:is[\s*_:]*+)?(?:[^\n]{0,200}[:：][*_\ ]*+\n\s*+)?(?:(?:\$\$|\\\[)\s*+)?[^\n]{0,500})
      | <answer>(?P<statement>[^<]{0,500})</answer>
      | (?P<statement>\\boxed\{[^\n]{0,500})""",
    regex.IGNORECASE | regex.MULTILINE | regex.VERBOSE,
)
_UNCERTAINTY = regex.compile(r"± *$")
_ALTERNATIVE = regex.compile(r" *+(?:[-–—~/,]|to|or|and|或|到|至) *+")
_LABEL = regex.compile(
    r"(?im)(?:(?:final )?answer|最终答案)[*_ ]*+[:：]"
    r"|(?<=^[\W_]{0,8})(?:final answer|最终答案)[*_ ]*+\n|<answer>|\\boxed"
)
_GIVES_UP = regex.compile(
    r"""(?:is\b|\\[a-z]++|[\W_])*+(?:(?:I|it)\ (?:am\ |is\ )?)?
        (?:(?:unknown(?!\ (?:sample|compound|phase|material|alloy|metal|polymer|substance))
           |undetermined|indeterminate|inconclusive|unavailable|unable|none|n/a|no\ (?:answer|value|idea)
           |not\ (?:known|available|determined|found))\b
          |(?:(?:can|could\ |do\ )not|(?:can|couldn|don)['’]t)\ (?:be\ )?(?:determin|tell|say|know|answer)
          |无法|未知)""",
    regex.IGNORECASE | regex.VERBOSE,
)


class Reading(NamedTuple):
    written: str
    value: float | None
    is_limit: bool


class Quantity(Verifier):
    bare_value = "expected"

    expected: float = Field(validation_alias=AliasChoices("expected", "value", "target"))
    unit: str = Field(default="", max_length=60)
    tolerance: float | None = Field(default=None, ge=0)
    relative_tolerance: float | None = Field(
        default=None, ge=0, validation_alias=AliasChoices("relative_tolerance", "rel_tolerance", "rtol")
    )

    @model_validator(mode="before")
    @classmethod
    def _split_value_and_unit(cls, raw: dict[str, Any]) -> dict[str, Any]:
        written = raw.get("expected", raw.get("value"))
        numbers = read_numbers(written) if isinstance(written, str) else []
        if len(numbers) == 1 and not numbers[0].before.strip() and numbers[0].after.strip():
            return raw | {"expected": numbers[0].value, "unit": numbers[0].after.strip()}
        return raw

    @model_validator(mode="after")
    def _has_tolerance(self) -> Self:
        if self.tolerance is None and self.relative_tolerance is None:
            raise ValueError("give a tolerance or a relative_tolerance")
        return self

    def slow_problems(self) -> list[str]:
        return [] if is_unit(self.unit) else ["the reference's unit is unknown"]

    def check(self, submission: Submission) -> Verdict:
        tolerance = max(self.tolerance or 0, abs(self.expected) * (self.relative_tolerance or 0))
        expected = f"{around(self.expected, tolerance)} {self.unit}".strip()
        if problems := self.slow_problems():
            return Verdict(None, problems[0], expected)
        place, numbers = self._final_statement(submission.answer)
        if len(numbers) > MAX_NUMBERS:
            return Verdict(False, f"{place} has {len(numbers)} numbers and marks none as final", expected)
        readings = list(self._readings(numbers))
        values = [(reading, reading.value) for reading in readings if reading.value is not None]
        if not values:
            seen = f": {listing([reading.written for reading in readings])}" if readings else ""
            return Verdict(False, f"{place} has no value in a unit of the right kind{seen}", expected)
        first, value = values[0]
        if any(not within(other, value, abs(value) * _RESTATEMENT) for _, other in values):
            shown = listing([reading.written for reading, _ in values])
            return Verdict(False, f"{place} gives several values, not one final value: {shown}", expected)
        if first.is_limit:
            return Verdict(False, f"{place} gives {first.written} as a limit, not as the value", expected)
        converted = f"{show(value)} {self.unit}".strip()
        conversion = "" if converted == first.written else f", which is {converted}"
        return Verdict(within(value, self.expected, tolerance), f"{place} gives {first.written}{conversion}", expected)

    def _readings(self, numbers: Sequence[Number]) -> Iterator[Reading]:
        units = [leading_unit(number.after) for number in numbers]
        # In "1.1 to 1.3 eV" and "1.12 ± 0.02 eV", the last number holds the unit of both.
        for index in reversed(range(len(numbers) - 1)):
            gap = numbers[index].after
            if not units[index] and (_ALTERNATIVE.fullmatch(gap) or _UNCERTAINTY.match(gap.strip())):
                units[index] = units[index + 1]
        for number, unit in zip(numbers, units, strict=True):
            before = number.before[-20:]
            if not _UNCERTAINTY.search(before):
                written = f"{show(number.value)} {unit}".strip()
                yield Reading(written, convert(number.value, unit, self.unit), bool(LIMIT.search(before)))

    def _final_statement(self, answer: str) -> tuple[str, Sequence[Number]]:
        """The last statement marked as final, else the whole answer."""
        for marked in reversed(list(_FINAL.finditer(answer))):
            if _GIVES_UP.match(marked["statement"]):
                return "the final statement", []
            # A line that ends in a colon leads on to the next, unless it has given the value itself.
            lead = read_numbers(marked["statement"].partition("\n")[0])
            numbers = lead if self._has_value(lead) else read_numbers(marked["statement"])
            # "The final answer was checked on 3 meshes" speaks of the answer, and does not give it.
            if numbers and (marked["mention"] is None or self._has_value(numbers)):
                return "the final statement", numbers
            # The value may follow on a later line, but whatever came before is superseded.
            if _LABEL.match(answer, marked.start()) and regex.search(r"[^\W_]", marked["statement"]):
                return "the final statement", stated_numbers(answer[marked.start("statement") :])
        return "the answer", stated_numbers(answer)

    def _has_value(self, numbers: Sequence[Number]) -> bool:
        return any(reading.value is not None for reading in self._readings(numbers))
