"""Finds the one statement that an answer commits to, and tells when it commits to none."""

import unicodedata
from typing import NamedTuple

import regex

_MAX_LENGTH = 4000
_MARKER = regex.compile(
    r"""(?:\b(?:final|correct|right|best|the|my)\ (?:answer|option|choice)|(?<=^[\W_]{0,8})answer)
            [*_\ ]{0,4}(?:[:：=]|is\b[*_\ ]{0,4}:?|(?=\n))
      | \banswer[*_]{0,4}[:：] | <answer> | 答案(?:是|为)?[:：]? | (?=\\boxed\{)""",
    regex.IGNORECASE | regex.MULTILINE | regex.VERBOSE,
)
_CONCLUSION = regex.compile(r"(?<=^|[.!]\s)[*_]{0,2}(?:So|Therefore|Thus|Hence)\b,?", regex.MULTILINE)
_THINKING = regex.compile(r"\A.*</think(?:ing)?>", regex.DOTALL)
_MARKUP = regex.compile(
    r"\\(?:boxed|text[a-z]{0,2}|math[a-z]{2}|ce)(?=\{)|\\[()\[\]]|</?(?:answer|su[bp])>|_(?=[{0-9])|[*`${}]"
    r"|(?<!\w)_++|_++(?!\w)|^[ \t]*+(?:#++|>|[-•]) (?=\pL)",
    regex.MULTILINE,
)
_REWRITES = [
    (regex.compile(r"\\[dt]?frac\{([0-9]+)\}\{([0-9]+)\}"), r"\1/\2"),
    # Space groups and Miller indices: Fm-3m (No. 225), where "No." is neither a denial nor the end of a sentence.
    (regex.compile(r"\\(?:bar|overline) ?\{?([0-9])\}?|([0-9])[\u0304\u0305]"), r"-\1\2"),
    (regex.compile(r"(?<=\([^()]{0,30})\b[Nn]o\. ?(?=[0-9])"), "#"),
]
_TYPOGRAPHY = str.maketrans("−–‐‑’‘“”«»。", '----\'\'"""".')
_SENTENCE_END = regex.compile(r"(?<!\b(?:approx|ca|e\.g|i\.e))[.!]++(?:\s++|$)|\n\s*+")
_DOUBTS = (
    r"maybe|perhaps|possibly|probably|might|unsure|uncertain|guess|alternatively|not (?:sure|certain)"
    r"|could (?:also )?be"
)
HEDGE = regex.compile(rf"\b(?:{_DOUBTS}|or|either|may|likely|vs|versus|if|unless)\b|[?或]|可能", regex.IGNORECASE)
DENIAL = regex.compile(
    r"\b(?:not|no|never|neither|nor|cannot|except|but|wrong|incorrect|false|unlikely|doubt)\b|n't\b|[≠不]",
    regex.IGNORECASE,
)
# Matches the end of the text before a number. Arrows and tags are no limits.
LIMIT = regex.compile(
    r"(?i)(?:<=?|(?<![-=]|</?[a-z]++)>=?|[≤≥≠]|\b(?:not|than|below|above|over|under|least|most|up to)) *$"
)
# An explanation is free to say "or" and "not". These take the answer back.
SECOND_THOUGHT = regex.compile(
    rf"\b(?:{_DOUBTS})\b|^\W*+(?:or|actually|wait|no,|correction)(?!\w)"
    r"|^\W*+(?:but )?(?:that|this|it)(?: is|'s) (?:wrong|incorrect|not (?:right|correct))"
    r"|\balso (?:accept|be (?:correct|right)\b|correct$|right$)",
    regex.IGNORECASE,
)


class Commitment(NamedTuple):
    # From the marker on, or the whole answer if it has none.
    text: str
    marked: bool
    # The marker's own sentence doubts it, as in "I do not think the answer is".
    doubted: bool


def commitment(answer: str) -> Commitment:
    answer = _THINKING.sub("", answer)[-10 * _MAX_LENGTH :]
    markers = [one for one in _MARKER.finditer(answer) if regex.search(r"\w", answer, pos=one.end())]
    # "The answer is well known" may follow the line that was asked for.
    final = [one for one in markers if regex.match(r"(?i)final|<|$", one[0])]
    last = next(reversed(final or markers or list(_CONCLUSION.finditer(answer))), None)
    if last is None:
        return Commitment(answer.strip()[:_MAX_LENGTH], marked=False, doubted=False)
    lead = _SENTENCE_END.split(answer[max(0, last.start() - 200) : last.start()])[-1]
    clause = regex.split(r",? (?:so|therefore|thus|hence)\b", lead)[-1]
    text = regex.sub(r"^(?:[\s:：]|[*_]++(?=[\s:]))++", "", answer[last.end() :][:_MAX_LENGTH])
    return Commitment(text, marked=True, doubted=bool(HEDGE.search(clause) or DENIAL.search(clause)))


def plain(text: str) -> str:
    """Without Markdown, LaTeX and typographic variants."""
    for written, simpler in _REWRITES:
        text = written.sub(simpler, text)
    text = unicodedata.normalize("NFKC", _MARKUP.sub("", text.replace("。", ". "))).translate(_TYPOGRAPHY)
    return regex.sub(r"[^\S\n]++", " ", text.replace("\\ ", " ")).strip()


def sentences(text: str) -> list[str]:
    """A line that ends in a colon leads on to the next."""
    parts = _SENTENCE_END.split(regex.sub(r"(?<=:)[*_ ]*+\n\s*+", " ", text))
    return [part.strip() for part in parts if regex.search(r"[^\s$*`\\\[\]_-]", part)]
