"""Whether a passage stands in its source, and an answer in its passage. Only typography may differ."""

import re
import unicodedata
from bisect import bisect_left

from control_plane.datasets.numbers import readings
from control_plane.datasets.options import DecimalMark
from control_plane.documents.reading import Section

MIN_QUOTE, MAX_QUOTE = 8, 2000
# Not NFKC, which would make 10³ into 103.
_TYPOGRAPHY = str.maketrans(
    dict(zip("‘’“”‐‑–—−µ", "''\"\"-----μ", strict=True))
    | {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄ"}
    | dict.fromkeys("\u00ad\u200b\ufeff", "")
)
_HYPHEN_IN_WORD = re.compile(r"(?<=[^\W\d])- ?(?=[^\W\d])")
_NUMBER = re.compile(r"(?<![0-9A-Za-z.])-?[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?")
# Not \w: Chinese and Japanese have no spaces between words.
_LETTER = "[0-9A-Za-zÀ-ɏ²³¹⁰-₉]"


def _fold(text: str) -> str:
    return _HYPHEN_IN_WORD.sub("", " ".join(unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY).split()))


def _whole(text: str) -> re.Pattern[str]:
    """Finds it only where it cuts no word or number short: "is 1.1" does not stand in "is 1.12"."""
    before = f"(?<!{_LETTER})" if re.match(_LETTER, text) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, text[-1]) else ""
    if text[0].isdigit():
        before += r"(?<![-.])"
    if text[-1].isdigit():
        after += r"(?!\.\d)" if re.search(r"\.\d+$", text) else r"(?![.,]\d)"
    elif re.search(r"\d[.,]$", text):
        after += r"(?!\d)"
    return re.compile(before + re.escape(text) + after)


def place_of(quote: str, section: Section) -> str | None:
    """The page or line where the quote begins, or None if it is not there."""
    if not (folded := _fold(quote)):
        return None
    pattern, pieces = _whole(folded), section.pieces

    def is_behind(start: int) -> bool:
        return not pattern.search(_fold("\n".join(piece.text for piece in pieces[start:])))

    after = bisect_left(range(len(pieces)), True, key=is_behind)
    return pieces[after - 1].place if after else None


def quote_problem(quote: str) -> str | None:
    if not MIN_QUOTE <= len(_fold(quote)) <= MAX_QUOTE:
        return f"Its quote is not between {MIN_QUOTE} and {MAX_QUOTE:,} characters long."
    return None


def states(quote: str, answer: str) -> bool:
    """Of a number, the value must be there. Its unit is not checked, since a table keeps that in its header."""
    if not (number := readings(answer).get(DecimalMark.POINT)):
        return bool(folded := _fold(answer).casefold()) and bool(_whole(folded).search(_fold(quote).casefold()))
    written = _NUMBER.findall(_fold(quote))
    # Commas may separate the cells of a row.
    written += [cell for one in written if "." in one or one.count(",") > 1 for cell in one.split(",")]
    return any(found.value == number.value for one in written for found in readings(one).values())
