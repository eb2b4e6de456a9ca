"""The values that a question's criteria look for: how to make them wrong, and where they are given away."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from assay_core.drafting import Leak
from assay_core.question import Criterion, Question
from bench_server.frozen import JUDGE
from bench_server.grading.verifiers.numbers import lone_number, read_numbers, show

_READ_THE_ANSWER = {"quantity", "numerical_range", "exact_match", "contains_all", "answer_json_numeric", JUDGE}
_READ_FILES = {"text_file_contains_all", "text_file_numeric_range", "answer_json_numeric"}
_HOLD_VALUES = ("value", "expected", "target", "tokens", "must_cover", "substrings", "any_of", "checks")
# Not part of a formula, a name or an exponent.
_NUMERAL = re.compile(
    r"(?<![A-Za-z0-9_.^{])(?<![\^{][-−])(?<![A-Za-z][-+])(?!10\^)"
    r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?(?P<power>[eE][-+]?[0-9]{1,3})?"
)
# An answer may round a value further than its criterion allows.
_ROUNDING = 0.01
# In a longer input, some number lies within the tolerance by chance, and the right word is one of many.
_FEW_NUMBERS, _SHORT_TEXT = 20, 2000


@dataclass(frozen=True)
class Key:
    criterion: Criterion
    value: float | str
    tolerance: float = 0

    def is_written_as(self, number: float, *, in_any_unit: bool) -> bool:
        if isinstance(self.value, str):
            return False
        wanted = abs(self.value)
        if abs(number - wanted) <= max(self.tolerance, wanted * _ROUNDING):
            return True
        if not (in_any_unit and wanted and 0 < number / wanted < math.inf):
            return False
        # 1120 meV, 4.18% and 1.2×10⁻³ have the digits of their value.
        powers = math.log10(number / wanted)
        return abs(powers - round(powers)) <= math.log10(1 + max(min(self.tolerance / wanted, 0.1), _ROUNDING))


@dataclass
class Copy:
    label: str
    answer: str
    # The text files that differ from the source's.
    files: dict[str, str] = field(default_factory=dict)
    aimed_at: set[str] = field(default_factory=set)


def keys_of(question: Question) -> list[Key]:
    keys: list[Key] = []
    for criterion in question.scoring_checklist:
        if criterion.verify in _READ_THE_ANSWER | _READ_FILES:
            reference = question.reference_for(criterion)
            keys += _keys_in([criterion.params, reference and reference.model_dump(exclude_none=True)], criterion, 0)
    return keys


def _keys_in(value: Any, criterion: Criterion, tolerance: float) -> Iterator[Key]:
    if isinstance(value, list):
        for item in value:
            yield from _keys_in(item, criterion, tolerance)
    elif isinstance(value, dict):
        tolerance = _number(value.get("tolerance")) or tolerance
        low, high = _number(value.get("min")), _number(value.get("max"))
        if low is not None and high is not None:
            yield Key(criterion, low / 2 + high / 2, high / 2 - low / 2)
        yield from _keys_in([value.get(name) for name in _HOLD_VALUES], criterion, tolerance)
    elif (number := _number(value)) is not None:
        yield Key(criterion, number, tolerance)
    elif isinstance(value, str) and criterion.verify in ("quantity", JUDGE):
        # `1.12 eV`, or a sentence for the judge. Its whole numbers are mostly conditions, such as 300 K.
        numbers = [number.value for number in read_numbers(value)]
        yield from (Key(criterion, one, tolerance) for one in numbers if criterion.verify != JUDGE or one % 1)
    elif isinstance(value, str) and value.strip():
        yield Key(criterion, value.strip())


def _number(value: Any) -> float | None:
    return lone_number(str(value)) if isinstance(value, int | float | str) else None


def altered_copies(question: Question, answer: str, files: Mapping[str, str]) -> list[Copy]:
    """A copy in which nothing could be altered is left out."""
    keys = keys_of(question)
    copies = [Copy("Key values 30% higher", answer), Copy("Key values 30% lower", answer)]
    words = [key for key in keys if isinstance(key.value, str)]
    of_answer = [key for key in keys if key.criterion.verify in _READ_THE_ANSWER]
    of_files = [key for key in keys if key.criterion.verify in _READ_FILES]
    # A value in another unit, or one that only a judge knows, cannot be told from the answer's other numbers.
    guess = any(one.verify in _READ_THE_ANSWER for one in question.scoring_checklist) and (
        not words or len(words) < len(keys)
    )
    for copy, factor in zip(copies, (1.3, 0.7), strict=True):
        copy.answer = _scaled(answer, of_answer, factor, copy.aimed_at, in_any_unit=True)
        if guess and copy.answer == answer:
            copy.answer = _NUMERAL.sub(lambda found, by=factor: _times(found, by), answer)  # type: ignore[misc]
        if of_files:
            copy.files = {path: _scaled(text, of_files, factor, copy.aimed_at) for path, text in files.items()}
    copies.append(reworded := Copy("Key words replaced", answer))
    reworded.answer = _reworded(answer, of_answer, reworded.aimed_at)
    reworded.files = {path: _reworded(text, of_files, reworded.aimed_at) for path, text in files.items()}
    for copy in copies:
        copy.files = {path: text for path, text in copy.files.items() if text != files[path]}
    return [copy for copy in copies if copy.files or copy.answer != answer]


def _scaled(text: str, keys: Sequence[Key], factor: float, hit: set[str], *, in_any_unit: bool = False) -> str:
    def alter(found: re.Match[str]) -> str:
        number = float(found[0].replace(",", ""))
        matching = [key.criterion.id for key in keys if key.is_written_as(number, in_any_unit=in_any_unit)]
        hit.update(matching)
        return _times(found, factor) if matching else found[0]

    return _NUMERAL.sub(alter, text)


def _times(found: re.Match[str], factor: float) -> str:
    power = found["power"] or ""
    digits = float(found[0].removesuffix(power).replace(",", ""))
    return f"{digits * factor or factor:.12f}".rstrip("0").rstrip(".") + power


def _reworded(text: str, keys: Sequence[Key], hit: set[str]) -> str:
    for key in keys:
        if isinstance(key.value, str):
            text, count = re.subn(re.escape(key.value), "…", text, flags=re.IGNORECASE)
            hit.update([key.criterion.id] if count else [])
    return text


def leaks(question: Question, inputs: Mapping[str, str]) -> list[Leak]:
    """What a file must contain is usually dictated by the prompt, so only results count."""
    keys = [key for key in keys_of(question) if key.criterion.verify in _READ_THE_ANSWER]
    prompt = "\n".join([question.human_prompt_seed, *question.follow_ups])
    found = {}
    for place, text in [("the prompt", prompt), *inputs.items()]:
        numbers = [number.value for number in read_numbers(text)]
        for key in keys:
            if _gives_away(key, text, numbers, is_prompt=text is prompt):
                value = key.value if isinstance(key.value, str) else show(key.value)
                found[key.criterion.id, place] = Leak(criterion_id=key.criterion.id, place=place, value=value)
    return list(found.values())


def _gives_away(key: Key, text: str, numbers: Sequence[float], *, is_prompt: bool) -> bool:
    if isinstance(key.value, str):
        whole_word = rf"(?<!\w){re.escape(key.value)}(?!\w)"
        return (is_prompt or len(text) <= _SHORT_TEXT) and bool(re.search(whole_word, text, re.IGNORECASE))
    if is_prompt or len(numbers) <= _FEW_NUMBERS:
        return any(math.isclose(number, key.value, abs_tol=max(key.tolerance, 0)) for number in numbers)
    has_three_digits = float(f"{key.value:.2g}") != key.value
    return has_three_digits and key.value in numbers
