"""The stand-in for criteria that models judge. A configured jury takes them before they get here."""

from typing import Self

from assay_core.question import Reference
from bench_server.grading.verifiers.base import Submission, Verdict, Verifier


class NoJudge(Verifier):
    needs_reference = False

    @classmethod
    def from_reference(cls, reference: Reference) -> Self:
        """A judge can read a reference of any shape."""
        return cls()

    def check(self, submission: Submission) -> Verdict:
        return Verdict(None, "no judge is configured; start the benchmark server with --llm-judge PROVIDER/MODEL")
