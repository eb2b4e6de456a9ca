"""A question's options, and which of them its answer names."""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from string import ascii_uppercase

from assay_core.errors import InvalidInput
from assay_core.file_text import excerpt
from control_plane.datasets.table import Row

# By letter.
Choices = dict[str, str]

_LABEL = re.compile(r"(?:^|(?<=\s))(?:\(([A-Za-z])\)|([A-Za-z])\)|([A-Z])[.:])\s+")
_LETTER = re.compile(r"(?:(?:option|choice) )?\(?([A-Z])[).]?", re.IGNORECASE)


def choices_of(row: Row, columns: Sequence[str]) -> Choices:
    """Empty where the row has none."""
    if len(columns) == 1:
        cell = row.cells.get(columns[0], "")
        texts = _split(cell) if isinstance(cell, str) else cell
    else:
        texts = [row.text(column) for column in columns]
    if len(texts) > len(ascii_uppercase) or sum(map(bool, texts)) == 1:
        raise InvalidInput(f"A choice needs 2 to 26 options, and {row.place} does not have that. Part them with |.")
    choices = {letter: text for letter, text in zip(ascii_uppercase, texts, strict=False) if text}
    # "A. niger" alone is a name, so labels are taken off only if every option has its own.
    labels = {letter: _LABEL.match(text) for letter, text in choices.items()}
    if all(label and _letter_of(label) == letter for letter, label in labels.items()):
        return {letter: _LABEL.sub("", text, count=1) for letter, text in choices.items()}
    return choices


def choices_in(text: str) -> Choices:
    """The options that a text lists as `A) … B) …`."""
    labels: list[re.Match[str]] = []
    for label in _LABEL.finditer(text):
        if _letter_of(label) == ascii_uppercase[len(labels) : len(labels) + 1]:
            labels.append(label)
        elif _letter_of(label) == "A":
            labels = [label]
    if len(labels) < 2:
        return {}
    ends = [*(label.start() for label in labels[1:]), len(text)]
    texts = [text[label.end() : end].partition("\n")[0].strip(" ,;") for label, end in zip(labels, ends, strict=True)]
    return dict(zip(ascii_uppercase, texts, strict=False)) if all(texts) else {}


def by_letter(answer: str, choices: Choices) -> str | None:
    if alone := _LETTER.fullmatch(answer):
        return alone[1].upper() if alone[1].upper() in choices else None
    label = _LABEL.match(answer)
    return _letter_of(label) if label and choices.get(_letter_of(label)) == answer[label.end() :] else None


def by_text(answer: str, choices: Choices) -> str | None:
    same = [letter for letter, text in choices.items() if text == answer]
    alike = same or [letter for letter, text in choices.items() if text.casefold() == answer.casefold()]
    return alike[0] if len(alike) == 1 else None


def _by_position(first: int) -> Callable[[str, Choices], str | None]:
    return lambda answer, choices: {str(number): one for number, one in enumerate(choices, first)}.get(answer)


def right_letters(rows: Sequence[tuple[str, str, Choices]]) -> list[str]:
    """For each (place, answer, options). The whole column decides whether `1` is an option's text or its position."""
    ways = {
        "the option's letter": by_letter,
        "its text": by_text,
        "its position from 0": _by_position(0),
        "its position from 1": _by_position(1),
    }
    read = {name: [way(answer, choices) or "" for _, answer, choices in rows] for name, way in ways.items()}
    fitting = {name: letters for name, letters in read.items() if all(letters)}
    if len(set(map(tuple, fitting.values()))) > 1:
        raise InvalidInput(
            f"The answers, such as {excerpt(rows[0][1])} in {rows[0][0]}, may each be {' or '.join(fitting)}. "
            "Write them as `option A`, `option B` and so on."
        )
    if fitting:
        return next(iter(fitting.values()))
    letters = [letter or text for letter, text in zip(read["the option's letter"], read["its text"], strict=True)]
    if not all(letters):
        place, answer, _ = rows[letters.index("")]
        raise InvalidInput(f"The answer {excerpt(answer)!r} in {place} does not name one of its options.")
    return letters


def _letter_of(label: re.Match[str]) -> str:
    return (label[1] or label[2] or label[3]).upper()


def _split(cell: str) -> list[str]:
    # A list as pandas or a JSON library writes it into a cell. NumPy leaves the commas out.
    if cell.startswith("[") and len(cell) < 20_000:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [str(item).strip() for item in ast.literal_eval(re.sub(r"'\s+'", "', '", cell))]
    separator = next((one for one in "\n|;" if one in cell), None)
    if separator:
        return [part.strip() for part in cell.split(separator)]
    return list(choices_in(cell).values()) or [cell]
