"""Verifiers that search a submitted text file."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Self

import regex
from pydantic import Field, model_validator

from assay_core.file_text import read_text
from bench_server.grading.verifiers.base import Submission, Verdict, Verifier
from bench_server.grading.verifiers.lookup import FileName, FileVerifier, Resolve, check_each, locate, not_submitted
from bench_server.grading.verifiers.numbers import read_numbers
from bench_server.grading.verifiers.tokens import Flags, TokenSearch

REGEX_SECONDS = 2

Pattern = Annotated[str, Field(min_length=1, max_length=10_000)]


class TextFileContainsAll(FileVerifier, TokenSearch):
    def check_file(self, name: str, path: Path) -> Verdict:
        text = read_text(path)

        def numbers() -> Iterator[float]:
            # "3,200" is one number in a report and two in a table.
            thousands = not name.lower().endswith((".csv", ".json"))
            return (value for number in read_numbers(text, thousands=thousands) for value in number.readings)

        return self.search(text, "it", numbers)


class TextFileRegex(Verifier):
    filename: FileName | None = None
    path: FileName | None = None
    pattern: Pattern | None = None
    flags: Flags = ""
    if_pattern: Pattern | None = None
    then_pattern: Pattern | None = None
    else_pattern: Pattern | None = None
    if_filename: FileName | None = None
    then_filename: FileName | None = None
    else_filename: FileName | None = None
    workspace_resolve: Resolve = "recursive"

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self.filename = self.filename or self.path or self.then_filename or self.if_filename
        if self.filename is None:
            raise ValueError("give a filename")
        if not self.if_pattern and (self.then_pattern or self.else_pattern or not self.pattern):
            raise ValueError("give a pattern, or an if_pattern with a then_pattern")
        if self.if_pattern and not (self.then_pattern or self.pattern or self.else_pattern):
            raise ValueError("if_pattern needs a then_pattern or an else_pattern")
        for key in ("pattern", "if_pattern", "then_pattern", "else_pattern"):
            try:
                # `re` defines the syntax, and unlike `regex` it compiles a{999999999} without unrolling it.
                re.compile(self._flagged(getattr(self, key) or ""))
            except (re.error, OverflowError, RecursionError) as error:
                position = f" at position {error.pos}" if isinstance(error, re.error) and not self.flags else ""
                raise ValueError(f"{key} is not a valid regular expression{position}") from None
        return self

    def check(self, submission: Submission) -> Verdict:
        if self.if_pattern is None:
            return self._search(submission, self.filename, self.pattern)
        condition = self._search(submission, self.if_filename, self.if_pattern)
        if condition.passed is None:
            return condition
        if condition.passed:
            return self._search(submission, self.then_filename, self.then_pattern or self.pattern)
        if self.else_pattern:
            return self._search(submission, self.else_filename, self.else_pattern)
        return self._search(submission, self.if_filename, None)

    def _flagged(self, pattern: str) -> str:
        letters = self.flags.replace("c", "")
        return f"(?{letters}){pattern}" if letters else pattern

    def _search(self, submission: Submission, filename: str | None, pattern: str | None) -> Verdict:
        filename = filename or str(self.filename)
        if names := locate(submission, filename, self.workspace_resolve):
            return check_each(submission, names, partial(self._search_file, pattern))
        return not_submitted(filename, self.workspace_resolve)

    def _search_file(self, pattern: str | None, name: str, path: Path) -> Verdict:
        text = read_text(path)
        if pattern is None:
            return Verdict(True, "nothing more is required of it")
        expected = f"a match for /{pattern}/"
        try:
            match = regex.search(self._flagged(pattern), text, timeout=REGEX_SECONDS)
        except TimeoutError:
            return Verdict(None, f"the question's pattern took more than {REGEX_SECONDS} s to search it", expected)
        if match is None:
            return Verdict(False, "nothing in it matches the required pattern", expected)
        line = text.count("\n", 0, match.start()) + 1
        return Verdict(True, f"line {line} matches the required pattern", expected)
