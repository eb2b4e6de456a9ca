"""Looks for required words and phrases in a text."""

import math
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from typing import Annotated, Any, ClassVar

import regex
from pydantic import AliasChoices, BeforeValidator, Field

from assay_core.file_text import as_list
from bench_server.grading.verifiers.base import Verdict, Verifier
from bench_server.grading.verifiers.bounds import within
from bench_server.grading.verifiers.numbers import LETTER, lone_number

_FLAG_WORDS = {"case_insensitive": "i", "ignorecase": "i", "ignore_case": "i", "multiline": "m", "dotall": "s"}
_FLAG_WORDS |= {"verbose": "x", "case_sensitive": "c", "re": "", "none": ""}
_WORD_CHARACTER = regex.compile(rf"[{LETTER}0-9]", regex.V1)
_MARKUP = regex.compile(r"\\(?:text|math|ce)[a-z]{0,4}(?=\{)|</?su[bp]>|_(?=[{0-9])|[*`${}]")


def _flag_letters(flags: Any) -> str:
    """Letters of `imsx`, and `c` for a flag that asks for case to count."""
    words = regex.findall(r"\w+", " ".join(map(str, as_list(flags or ""))).lower().replace("case-", "case_"))
    if any(word not in _FLAG_WORDS and word.strip("imsx") for word in words):
        raise ValueError("use the letters i, m, s, x or the words case_insensitive, case_sensitive, multiline, dotall")
    return "".join(_FLAG_WORDS.get(word, word) for word in words)


def _spellings(token: Any) -> Any:
    spellings = as_list(token.get("any_of") if isinstance(token, dict) else token)
    if any(isinstance(spelling, float) and not math.isfinite(spelling) for spelling in spellings):
        raise ValueError("a number must be finite; to look for a word, put it in quotes")
    return [str(spelling).lower() if isinstance(spelling, bool) else spelling for spelling in spellings]


Flags = Annotated[str, BeforeValidator(_flag_letters)]
Spellings = Annotated[list[Annotated[str, Field(pattern=r"\S")]], Field(min_length=1), BeforeValidator(_spellings)]


def number_in(spelling: str) -> float | None:
    """A token that is a number is compared by value. `001` is a label."""
    return None if regex.match("0[0-9]", spelling) else lone_number(spelling)


class TokenSearch(Verifier):
    """Each token is one spelling, or a list of which any one will do."""

    # In prose, Fe$_2$O$_3$ is Fe2O3. In an input file, every character counts.
    sees_through_markup: ClassVar[bool] = False

    tokens: Annotated[list[Spellings], Field(min_length=1), BeforeValidator(as_list)] = Field(
        validation_alias=AliasChoices("tokens", "must_cover", "substrings")
    )
    case_sensitive: bool = False
    normalize_whitespace: bool = True
    whole_words: bool = False
    flags: Flags = ""

    def search(self, text: str, place: str, numbers: Callable[[], Iterable[float]]) -> Verdict:
        folded = self._fold(text)
        plain = cache(lambda: self._fold(_MARKUP.sub("", text)))
        values = cache(lambda: set(numbers()))

        def occurs(spelling: str) -> bool:
            if (wanted := number_in(spelling)) is not None:
                return any(within(value, wanted) for value in values())
            pattern = self._pattern(self._fold(spelling))
            return bool(pattern.search(folded) or (self.sees_through_markup and pattern.search(plain())))

        missing = [token for token in self.tokens if not any(map(occurs, token))]
        reason = f"{place} has {len(self.tokens) - len(missing)} of the {len(self.tokens)} required terms"
        return Verdict(not missing, reason, ", ".join(" or ".join(map(repr, t)) for t in missing or self.tokens))

    def _fold(self, text: str) -> str:
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
        if self.normalize_whitespace:
            text = " ".join(text.split()).replace(" =", "=").replace("= ", "=")
        case_counts = (self.case_sensitive or "c" in self.flags) and "i" not in self.flags
        return text if case_counts else text.casefold()

    def _pattern(self, spelling: str) -> regex.Pattern[str]:
        pattern = regex.escape(spelling)
        # A setting's value is a number too: ISMEAR=1 is not in ISMEAR=10, but is in ISMEAR=1.0.
        if last := regex.search(r"[= ]-?[0-9]+(\.[0-9]+)?$", spelling):
            pattern += r"(?![0-9]*[1-9])" if last[1] else r"(?![0-9]|\.[0-9]*[1-9])"
        word = _WORD_CHARACTER.pattern
        if self.whole_words and _WORD_CHARACTER.match(spelling[:1]):
            pattern = rf"(?<!{word}_?|(?i:non|anti)-){pattern}"
        if self.whole_words and _WORD_CHARACTER.match(spelling[-1:]):
            pattern += rf"(?!_?{word})"
        return regex.compile(pattern, regex.V1)
