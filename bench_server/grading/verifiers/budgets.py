"""Verifiers of what an attempt spent."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import AliasChoices, Field

from bench_server.grading.verifiers.base import Submission, Verdict, Verifier
from bench_server.grading.verifiers.numbers import show


class Budget(Verifier):
    bare_value = "max"
    noun: ClassVar[str]

    max: float = Field(ge=1, validation_alias=AliasChoices("max", "budget"))

    @abstractmethod
    def spent(self, submission: Submission) -> int: ...

    def check(self, submission: Submission) -> Verdict:
        expected = f"at most {show(self.max)} {self.noun}"
        # The protocol sends 0 for a figure that a client leaves out.
        if not (spent := self.spent(submission)) and not submission.no_model:
            return Verdict(False, f"the number of {self.noun} was not reported", expected)
        return Verdict(spent <= self.max, f"{self.noun} used: {spent}", expected)


class TokenBudget(Budget):
    noun = "tokens"

    def spent(self, submission: Submission) -> int:
        usage = submission.usage
        return max(usage.total_tokens, usage.prompt_tokens + usage.completion_tokens)


class TurnBudget(Budget):
    noun = "turns"

    def spent(self, submission: Submission) -> int:
        return submission.num_turns


class DurationBudget(Budget):
    noun = "milliseconds"

    def spent(self, submission: Submission) -> int:
        return submission.duration_ms
