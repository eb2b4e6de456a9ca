"""Cells that are numbers, with the decimal mark of their column."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from assay_core.errors import InvalidInput
from control_plane.datasets.options import DecimalMark

_SYMBOL = r"(?:[pnµμumckMGT]?(?:eV|Pa|Hz|mol|Ah|Wh|cal|bar|[mgsJKVWANSLΩ])|Å|°C|atom|min|h)(?:\^?-?[1-3]|[²³])?"
# Without a space only a long symbol is a unit: 2s is an orbital and 3m a point group.
_CELL = re.compile(
    rf"[$€£]?(?P<digits>[-+]?[.,]?[0-9][0-9.,' \u202f\u2009’]{{0,40}}?)(?P<power>[eE][-+]?[0-9]{{1,2}})?"
    rf"(?: ?(?P<sign>[%°])|(?: |(?=[A-Za-z°]{{2}}))(?P<unit>{_SYMBOL}(?:[/·]{_SYMBOL}){{0,3}}))?"
)
_GROUPS = "' \u202f\u2009’"
_FORMS = {
    mark: re.compile(rf"[-+]?(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{group}{_GROUPS}][0-9]{{3}})+|)(?:[{point}][0-9]+)?")
    for mark, point, group in ((DecimalMark.POINT, ".", ","), (DecimalMark.COMMA, ",", "."))
}
_AS_PYTHON = {
    DecimalMark.POINT: str.maketrans("", "", "," + _GROUPS),
    DecimalMark.COMMA: str.maketrans(",", ".", "." + _GROUPS),
}
# A value with more digits was computed, not measured, and nobody would write them all.
_COMPUTED_DIGITS, _ENOUGH_DIGITS = 10, 6
_WIDEST_ROUNDING = Decimal("0.005")


class Number(NamedTuple):
    value: Decimal
    unit: str

    def __str__(self) -> str:
        return f"{self.value} {self.unit}".strip()

    @property
    def is_whole(self) -> bool:
        return self.value.as_tuple().exponent == 0

    @property
    def digits(self) -> int:
        written = len(self.value.as_tuple().digits)
        return _ENOUGH_DIGITS if written > _COMPUTED_DIGITS else written

    @property
    def rounding(self) -> float:
        """How far a value may lie from this one and still be it, written with more digits."""
        if self.is_whole:
            return 0
        half_a_digit = Decimal(5).scaleb(self.value.adjusted() - self.digits)
        return float(min(half_a_digit, abs(self.value) * _WIDEST_ROUNDING))


def readings(cell: str) -> dict[DecimalMark, Number]:
    """What the cell is under each decimal mark that fits it. `007` is a label, and has none."""
    if not (parts := _CELL.fullmatch(cell.replace("−", "-"))):
        return {}
    digits, power, unit = parts["digits"], parts["power"] or "", parts["sign"] or parts["unit"] or ""
    return {
        mark: Number(Decimal(digits.translate(_AS_PYTHON[mark]) + power), unit)
        for mark, form in _FORMS.items()
        if form.fullmatch(digits)
    }


def read_column(
    cells: Sequence[tuple[str, str]], chosen: DecimalMark | None, *, commas_likely: bool
) -> tuple[list[Number | None], list[str]]:
    """The number in each (place, text), and notes. Only the other cells can tell what `1,234` is."""
    found = [readings(text) for _, text in cells]
    seen = {mark for options in found if len(options) == 1 for mark in options}
    numbers: list[Number | None] = []
    notes: dict[bool, str] = {}
    for (place, text), options in zip(cells, found, strict=True):
        mark = next(iter(options), DecimalMark.POINT)
        if len(set(options.values())) > 1:
            mark = chosen or _settle(place, text, options, seen, commas_likely)
        elif chosen is DecimalMark.POINT:
            mark = chosen
        numbers.append(options.get(mark))
        if mark in options and "," in text:
            note = f"Numbers such as {text} in {place} are read as {options[mark]} (--decimal)."
            notes.setdefault(mark is DecimalMark.COMMA, note)
    return numbers, list(notes.values())


def _settle(
    place: str, text: str, options: dict[DecimalMark, Number], seen: set[DecimalMark], commas_likely: bool
) -> DecimalMark:
    if seen == {DecimalMark.COMMA} and "," in text:
        return DecimalMark.COMMA
    if seen == {DecimalMark.POINT} or not (seen or (commas_likely and "," in text)):
        return DecimalMark.POINT
    raise InvalidInput(
        f"The answer {text} in {place} may be {' or '.join(map(str, options.values()))}. "
        "Say whether the decimal mark is a point or a comma (--decimal)."
    )
