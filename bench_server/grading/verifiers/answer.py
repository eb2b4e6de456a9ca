"""Verifiers of the final answer's text."""

from collections.abc import Callable
from typing import Self

from pydantic import AliasChoices, Field, model_validator

from bench_server.grading.verifiers.base import Submission, Verdict, Verifier, listing
from bench_server.grading.verifiers.bounds import Bounds, around, within
from bench_server.grading.verifiers.numbers import read_numbers, show, stated_numbers
from bench_server.grading.verifiers.tokens import Spellings, TokenSearch, number_in


def find_number(answer: str, admits: Callable[[float], bool], expected: str) -> Verdict:
    stated = stated_numbers(answer)
    if found := next((number for number in stated if any(map(admits, number.readings))), None):
        return Verdict(True, f"the answer states {show(found.value)}", expected)
    if stated:
        # In the answer's order: naming the closest would hint at the expected value.
        shown = listing([show(value) for value in dict.fromkeys(number.value for number in stated)])
        return Verdict(False, f"none of the numbers that the answer states fits: {shown}", expected)
    only_guesses = "; a bare list of ten or more does not count" if read_numbers(answer) else ""
    return Verdict(False, f"the answer states no number{only_guesses}", expected)


class NumericalRange(Verifier, Bounds):
    bare_value = "expected"

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if not (self.has_range if self.expected is None else self.tolerance is not None):
            raise ValueError("give a number with a tolerance, or min and max")
        return self

    def check(self, submission: Submission) -> Verdict:
        return find_number(submission.answer, self.admits, self.describe())


class ContainsAll(TokenSearch):
    bare_value = "tokens"
    sees_through_markup = True

    def check(self, submission: Submission) -> Verdict:
        answer = submission.answer
        return self.search(answer, "the answer", lambda: (v for n in stated_numbers(answer) for v in n.readings))


class ExactMatch(Verifier):
    bare_value = "expected"

    expected: Spellings = Field(validation_alias=AliasChoices("expected", "any_of", "target"))
    tolerance: float | None = Field(default=None, ge=0)
    case_sensitive: bool = False

    def check(self, submission: Submission) -> Verdict:
        verdicts = [self._find(spelling, submission) for spelling in self.expected]
        best = next((verdict for verdict in verdicts if verdict.passed), verdicts[0])
        return Verdict(best.passed, best.reason, " or ".join(verdict.expected for verdict in verdicts))

    def _find(self, spelling: str, submission: Submission) -> Verdict:
        if (wanted := number_in(spelling)) is None:
            words = {"tokens": [spelling], "whole_words": True, "case_sensitive": self.case_sensitive}
            return ContainsAll.model_validate(words).check(submission)
        # A fixed 1e-8 would let 0 pass for a diffusivity of 1e-10.
        tolerance = 1e-8 * min(1, abs(wanted) or 1) if self.tolerance is None else self.tolerance
        expected = around(wanted, self.tolerance or 0)
        return find_number(submission.answer, lambda value: within(value, wanted, tolerance), expected)
