"""For each row, the verifier that fits its answer, the reference, and the format that the prompt asks for."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from assay_core.errors import InvalidInput
from assay_core.file_text import excerpt
from control_plane.datasets.choices import Choices, by_letter, by_text, choices_in, choices_of, right_letters
from control_plane.datasets.columns import plain
from control_plane.datasets.numbers import Number, read_column
from control_plane.datasets.options import Columns, ImportOptions, Kind
from control_plane.datasets.table import Row, Table

MAX_TEXT_LENGTH = 300
# Beyond this, a right answer is unlikely to be in the same words.
_SHORT_WORDS, _SHORT_LENGTH, _SHORT_IN_CHINESE = 4, 50, 8
_CHINESE_OR_JAPANESE = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")
# Co is not CO.
_FORMULA = re.compile(r"(?:[A-Z][a-z]?[0-9₀-₉.]*|[()][0-9]*)+")
_PAIRS = {"yes": "yes or no", "no": "yes or no", "true": "true or false", "false": "true or false"}
_ENDING = 'End your reply with the line "Final answer: X", where X is {}.'
# A float holds no more.
_EXACT_DIGITS = 15


class Answer(NamedTuple):
    kind: Kind
    shown: str
    reference: Any
    # What follows the question in the prompt.
    instruction: str


def answers_of(table: Table, rows: Sequence[Row], columns: Columns, options: ImportOptions) -> list[Answer]:
    """Adds to the table's notes."""
    texts = [row.text(columns.answer, ", ") for row in rows]
    offered = [choices_of(row, columns.choices) if columns.choices else {} for row in rows]
    listed = [(row.place, text, one) for row, text, one in zip(rows, texts, offered, strict=True) if one]
    letters = iter(right_letters(listed))
    numeric = options.verifier in (Kind.AUTO, Kind.NUMBER)
    spellings = [_spellings(row, columns) for row in rows]
    cells = [
        (row.place, spelled[0] if numeric and not one and len(spelled) == 1 else "")
        for row, spelled, one in zip(rows, spellings, offered, strict=True)
    ]
    numbers, notes = read_column(cells, options.decimal, commas_likely=table.may_have_decimal_commas)
    table.notes += notes
    return [
        _listed(choices, next(letters), row, options) if choices else _open(row, spelled, number, columns, options)
        for row, spelled, choices, number in zip(rows, spellings, offered, numbers, strict=True)
    ]


def _spellings(row: Row, columns: Columns) -> list[str]:
    """A list under `answers` holds alternatives. Any other list is one answer, such as a vector."""
    cell = row.cells[columns.answer or ""]
    if isinstance(cell, list) and plain(columns.answer or "").startswith("answers"):
        return list(dict.fromkeys(filter(None, cell)))
    return [row.text(columns.answer, ", ")]


def _listed(choices: Choices, letter: str, row: Row, options: ImportOptions) -> Answer:
    menu = "".join(f"{one}) {text}\n" for one, text in choices.items()) + "\n"
    if options.verifier in (Kind.NUMBER, Kind.TEXT):
        raise InvalidInput(f"There are options in {row.place}, so its verifier is choice or judge (--verifier).")
    answer = _judged([f"{letter}) {choices[letter]}"]) if options.verifier is Kind.JUDGE else _choice(choices, letter)
    return answer._replace(instruction=menu + answer.instruction)


def _open(row: Row, spellings: list[str], number: Number | None, columns: Columns, options: ImportOptions) -> Answer:
    wanted, text = options.verifier, spellings[0]
    if wanted in (Kind.AUTO, Kind.CHOICE):
        choices = choices_in(row.text(columns.question))
        if letter := choices and (by_letter(text, choices) or by_text(text, choices)):
            return _choice(choices, letter)
        if wanted is Kind.CHOICE and (letter := by_letter(text, dict.fromkeys("ABCDEFGHIJ", ""))):
            return _choice({}, letter)
    if number and not (number.is_whole and len(number.value.as_tuple().digits) > _EXACT_DIGITS):
        return _number(number, options.tolerance)
    if wanted is Kind.JUDGE or (wanted is Kind.AUTO and not all(map(_is_short, spellings))):
        return _judged(spellings)
    if wanted in (Kind.AUTO, Kind.TEXT) and all(len(one) <= MAX_TEXT_LENGTH and "\n" not in one for one in spellings):
        return _text(spellings)
    needed = {Kind.NUMBER: "a number", Kind.CHOICE: "an option's letter"}.get(wanted, "one short line")
    raise InvalidInput(
        f"The answer {excerpt(text)!r} in {row.place} is not {needed}. Correct it, or let each row have the verifier "
        "that fits it (--verifier auto)."
    )


def _is_short(text: str) -> bool:
    if "\n" in text or len(_CHINESE_OR_JAPANESE.findall(text)) > _SHORT_IN_CHINESE:
        return False
    return len(text) <= _SHORT_LENGTH and len(text.split()) <= _SHORT_WORDS


def _number(number: Number, share: float | None) -> Answer:
    value = int(number.value) if number.is_whole else float(number.value)
    tolerance = number.rounding if share is None else float(f"{abs(value) * share:.12g}")
    reference = {"number": value, "tolerance": tolerance} | ({"unit": number.unit} if number.unit else {})
    form = f"one number in {number.unit}" if number.unit else "one number"
    if share is None and not number.is_whole:
        form += f", to at least {max(3, number.digits)} significant digits"
    return Answer(
        Kind.NUMBER, str(number) + (f" ± {tolerance:g}" if tolerance else ""), reference, _ENDING.format(form)
    )


def _choice(choices: Choices, letter: str) -> Answer:
    reference = {"choice": letter, "options": choices}
    shown = f"{letter}) {choices[letter]}" if choices else letter
    return Answer(Kind.CHOICE, shown, reference, _ENDING.format("the letter of one option"))


def _text(spellings: list[str]) -> Answer:
    reference: dict[str, Any] = {"text": spellings[0] if len(spellings) == 1 else spellings}
    pair = _PAIRS.get(spellings[0].casefold())
    if not pair and all(map(_FORMULA.fullmatch, spellings)):
        reference["case_sensitive"] = True
    form = pair or "the answer alone, as short as it can be"
    return Answer(Kind.TEXT, " or ".join(spellings), reference, _ENDING.format(form))


def _judged(spellings: list[str]) -> Answer:
    reference = spellings[0] if len(spellings) == 1 else {"any_of": spellings}
    return Answer(Kind.JUDGE, " or ".join(spellings), reference, "Give one definite answer in your reply.")
