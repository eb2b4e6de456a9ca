"""Verifiers that hold the values of named keys to rules."""

import math
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from assay_core.file_text import Unreadable, as_list, excerpt, parse_json, read_text
from bench_server.grading.verifiers.base import Submission, Verdict, Verifier, all_of, listing
from bench_server.grading.verifiers.bounds import Bounds
from bench_server.grading.verifiers.calls import as_text
from bench_server.grading.verifiers.json_values import at_path
from bench_server.grading.verifiers.keyed_values import Entry, Layout, find_entries
from bench_server.grading.verifiers.lookup import (
    FileName,
    FileVerifier,
    Resolve,
    check_each,
    locate,
    not_submitted,
    own_work,
    shallowest,
)
from bench_server.grading.verifiers.numbers import GUESS_LIST_LENGTH, lone_number, show
from bench_server.grading.verifiers.tokens import Spellings

_BOOLEANS = {".true.": "true", ".t.": "true", "t": "true", ".false.": "false", ".f.": "false", "f": "false"}

Counts = Annotated[list[int], BeforeValidator(as_list)]


def _meaning(text: str) -> str | float:
    word = text.strip(" \t\"',")
    if (number := lone_number(word)) is not None:
        return number
    word = unicodedata.normalize("NFKC", word).casefold()
    return _BOOLEANS.get(word, word)


def _is_same(found: Any, wanted: Any) -> bool:
    """Lists are compared item by item, so that neither spacing nor 8.0 for 8 matters."""
    found, wanted = _listed(found), _listed(wanted)
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(_is_same, found, wanted))
    if isinstance(found, list) or isinstance(wanted, list):
        return False
    return _meaning(as_text(found)) == _meaning(as_text(wanted))


def _listed(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(Unreadable):
            return parse_json(value)
    return value


class Rule(Bounds):
    key: str = Field(pattern=r"\S", validation_alias=AliasChoices("key", "json_path"))
    allowed_values: Spellings | None = None
    allow_missing_key: bool = False

    def describe(self) -> str:
        return f"{self.key}: {' or '.join(self.allowed_values) if self.allowed_values else super().describe()}"

    def allows(self, text: str) -> bool:
        return any(_is_same(text, allowed) for allowed in self.allowed_values or ())

    def verdict(self, passed: bool, found: str) -> Verdict:
        return Verdict(passed, f"{self.key} {found}", self.describe())


class JsonRule(Rule):
    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if self.expected is None and not self.has_range and not self.allowed_values:
            raise ValueError("give expected, min, max or allowed_values")
        return self

    def apply(self, document: Any) -> Verdict:
        value = at_path(document, self.key)
        if value is None:
            return self.verdict(self.allow_missing_key, "is missing")
        text = as_text(value)
        if self.allowed_values:
            return self.verdict(self.allows(text), f"is {excerpt(text)}")
        if (number := lone_number(text)) is None:
            return self.verdict(False, f"is {excerpt(text)}, which is no finite number")
        return self.verdict(self.admits(number), f"is {show(number)}")


class TextRule(Rule):
    occurrence: Literal["first", "last", "all", "any"] | None = None
    component: int | None = Field(default=None, ge=1)
    all_components: bool = False
    component_count_allowed: Counts = Field(default=[])
    if_component_count_in: Counts = Field(default=[])

    @model_validator(mode="after")
    def _has_one_form_of_bound(self) -> Self:
        if self.component and self.all_components:
            raise ValueError("give component or all_components, not both")
        if self.expected is not None and self.tolerance is not None:
            self.min = self.max = None
        elif self.has_range or self.allowed_values:
            self.expected = None
        else:
            raise ValueError("give expected with tolerance, min, max or allowed_values")
        return self

    def apply(self, layout: Layout, entries: list[Entry]) -> Verdict:
        if not entries:
            return self.verdict(self.allow_missing_key, "is missing")
        occurrence = self.occurrence or self._usual_occurrence(layout, len(entries))
        chosen = {"first": entries[:1], "last": entries[-1:]}.get(occurrence, entries)
        verdicts = [self._apply(layout, entry) for entry in chosen]
        if occurrence == "any" and len(chosen) >= GUESS_LIST_LENGTH:
            return self.verdict(False, f"has {len(chosen)} values, too many to count as an answer")
        if occurrence == "any":
            verdicts = [verdict for verdict in verdicts if verdict.passed] or verdicts
        return all_of(verdicts)

    def _usual_occurrence(self, layout: Layout, count: int) -> str:
        """A later setting overrides an earlier one. Records have no order: a range binds all, a value picks one."""
        if layout == "settings":
            return "last"
        if self.expected is None:
            return "all"
        return "any" if count < GUESS_LIST_LENGTH else "last"

    def _apply(self, layout: Layout, entry: Entry) -> Verdict:
        if self.allowed_values:
            allowed = self.allows(entry.text) or (layout == "settings" and self.allows(entry.without_remark()))
            return self.verdict(allowed, f"is {excerpt(entry.text)}")
        is_vector = self.component or self.all_components or self.component_count_allowed or self.if_component_count_in
        numbers = entry.numbers(thousands=not is_vector)
        if not numbers or any(map(math.isnan, numbers)):
            return self.verdict(False, f"is {excerpt(entry.text)!r}, which is no plain, finite number")
        found = f"is {listing([show(number) for number in numbers])}"
        if self.component_count_allowed and len(numbers) not in self.component_count_allowed:
            return self.verdict(False, f"has {len(numbers)} components")
        if self.if_component_count_in and len(numbers) not in self.if_component_count_in:
            return self.verdict(True, found)
        tested = numbers[self.component - 1 : self.component] if self.component else numbers
        return self.verdict(bool(tested) and all(map(self.admits, tested)), found)


def _with_checks(raw: Any) -> Any:
    """A single rule may be written without the `checks` list around it."""
    if isinstance(raw, dict) and "checks" not in raw and raw.keys() & {"key", "json_path"}:
        return raw | {"checks": [raw]}
    return raw


class TextFileNumericRange(FileVerifier):
    checks: list[TextRule] = Field(min_length=1)

    _single_rule = model_validator(mode="before")(_with_checks)

    def check_file(self, name: str, path: Path) -> Verdict:
        text = read_text(path)
        return all_of([rule.apply(*find_entries(name, text, rule.key)) for rule in self.checks])


class AnswerJsonNumeric(Verifier):
    checks: list[JsonRule] = Field(min_length=1)
    filename: FileName | None = Field(default=None, validation_alias=AliasChoices("filename", "path"))
    # This form is about the answer's own block, so no file can stand in for it.
    json_path: str | None = None
    workspace_resolve: Resolve = "recursive"

    _single_rule = model_validator(mode="before")(_with_checks)

    def check(self, submission: Submission) -> Verdict:
        if self.filename:
            names = locate(submission, self.filename, self.workspace_resolve)
            return self._check_files(submission, names) if names else not_submitted(self.filename)
        block = _results_block(submission.answer)
        if block is None and self.json_path is None and (names := list(self._files_with_keys(submission))):
            return self._check_files(submission, shallowest(names))
        try:
            verdict = self._apply(_unfenced(submission.answer if block is None else block))
        except Unreadable as fault:
            if block is None:
                return Verdict(False, "the answer has no <eval_results> block of JSON")
            verdict = Verdict(False, str(fault))
        place = "the answer's JSON" if block is None else "<eval_results>"
        return Verdict(verdict.passed, f"{place}: {verdict.reason}", verdict.expected)

    def _apply(self, text: str) -> Verdict:
        document = parse_json(text)
        return all_of([rule.apply(document) for rule in self.checks])

    def _check_files(self, submission: Submission, names: list[str]) -> Verdict:
        return check_each(submission, names, lambda _, path: self._apply(read_text(path)))

    def _files_with_keys(self, submission: Submission) -> Iterator[str]:
        for name in (name for name in own_work(submission) if name.lower().endswith(".json")):
            with suppress(Unreadable):
                document = parse_json(read_text(submission.files[name]))
                if all(at_path(document, rule.key) is not None or rule.allow_missing_key for rule in self.checks):
                    yield name


def _results_block(answer: str) -> str | None:
    """The last block, since an earlier one may quote the prompt."""
    body = answer.rpartition("</eval_results>")[0]
    return body.rpartition("<eval_results>")[2] if "<eval_results>" in body else None


def _unfenced(text: str) -> str:
    fenced = text.split("```")[1::2]
    return regex.sub(r"^\s*+(?i:json)", "", fenced[-1]) if fenced else text.strip("` \n")
