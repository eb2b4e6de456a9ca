"""Reads numbers from text by value, as people and models write them."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import regex

GUESS_LIST_LENGTH = 10

# Chinese has no spaces, so only alphabets can glue digits into a word.
LETTER = r"[[\p{Latin}\p{Greek}\p{Cyrillic}µ]&&\p{L}]"
_ALNUM = rf"[{LETTER}0-9]"
_UNIT = (
    r"(?:[fpnuµμmckMGT]?(?:eV|Pa|Hz|mol|Ah|Wh|bar|cal|Ohm|ohm|[mgsJKVWASNLΩ])|[TMCFÅhx]|Ry|Ha|Da|amu|atm|Torr|min|ppm"
    r"|rad|wt|at|HV|[uµμ]B|[Bb]ohr|[Hh]artree|[Aa]ng(?:strom)?s?|deg(?:rees?|C)?|atoms?|[Kk]elvin|[kMGT]i?B"
    r"|[muµμ]M|emu|k?Oe|sccm|m?ev|[GM]pa|rpm|sec(?:onds?)?|mins|minutes?|hrs?|hours?|days?)"
)

_CHARACTERS = str.maketrans("０１２３４５６７８９．＋－﹣‐‑‒％✕⨯∙\u212b\u2126", "0123456789.+−−--–%××·ÅΩ")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-")
_LATEX_SYMBOLS = {"times": "×", "cdot": "·", "pm": "±", "AA": "Å", "angstrom": "Å", "mu": "µ", "Omega": "Ω"}
_LATEX_SYMBOLS |= {"degree": "°", "boxed": " boxed ", "approx": "≈", "sim": "~"}

# Each rule runs only on a text that has one of the rule's signs, which makes plain answers quick.
_REWRITES: list[tuple[str, regex.Pattern[str], Any]] = [
    (signs, regex.compile(pattern, regex.V1), replacement)
    for signs, pattern, replacement in [
        ("⁰¹²³⁴⁵⁶⁷⁸⁹", "[⁺⁻]?[⁰¹²³⁴-⁹]+", lambda power: f"^{{{power[0].translate(_SUPERSCRIPTS)}}}"),
        ("&", "&minus;", "−"),
        ("&", "&times;", "×"),
        ("\\", r"(?<=[0-9])\\\.(?=[0-9])", "."),
        ("{", r"\{10\}(?=\^)", "10"),
        ("/", r"\+/[-−]", "±"),
        ("{", r"(?<=[0-9])\{,\}", ","),
        ("\\\u202f\xa0", r"(?<=[0-9])(?:\\,|[\u202f\xa0])(?=[0-9]{3}(?![0-9]))", "\u2009"),
        ("\u2009\u200a", r"(?<![0-9])\u2009|\u2009(?![0-9]{3})|\u200a", " "),
        # A sign reaches over LaTeX's spacing and fonts, and over a space at the start of a formula.
        ("\\", r"(?<=[-−])(?:\\[,!]|\\(?:text|math)[a-z]{0,4}\{(?=[0-9.]))++", ""),
        ("${", r"(?<=(?:(?<!\S)\$|\{)-) (?=[0-9])", ""),
        ("\\", r"([-−]?)\\[dt]?frac\{(-?[0-9]{1,9})\}\{([0-9]{1,9})\}", r" \1\2⁄\3"),
        ("\\", r"(?<=[0-9])\\(?:text|mathrm)\{[eE]\}(?|\{([-+]?[0-9]++)\}|([-+]?[0-9]++))", r"e\1"),
        ("\\", r"\^\{?\\circ\}?", "°"),
        ("\\", r"\\(?:text|math)[a-z]{0,4}\{([^{}]{0,80})\}", r"{\1}"),
        ("\\", r"\\([%$])", r"\1"),
        ("\\\u202f\xa0", r"\\[,;:! ()\[\]]|[\xa0\u202f]", " "),
        ("<", r"<sup>([^<]{1,12})</sup>", r"^{\1}"),
        ("<", r"<sub>([^<]{1,12})</sub>", r"_{\1}"),
        ("*", r"\*\*(?<=(?<![0-9.]|\*\*)10\*\*)(?=[-−(0-9])", "^"),
        # Markup vanishes where it parts a sign or a subscript from its owner; elsewhere it is a space.
        ("*$`€£¥", r"(?<=[-−])[*$`€£¥]{1,4}(?=[0-9.])|\$(?=[_^])", ""),
        ("*$`", r"\*\*|[$`]", " "),
        ("-", r"--(?<=(?<![-−0-9.])[0-9.]{1,20}--)(?=[0-9])", "–"),
        ("=≈", r"([=≈] ?)[-–] (?=[0-9])", r"\1-"),
        ("–", rf"(?<![{_ALNUM}%°)])–(?=\.?[0-9])|(?<=[0-9][eE])–", "-"),
        ("−", r"(?<![0-9)] ?)− (?=[0-9])", "-"),
        ("−", rf"(?<={LETTER})−(?=[0-9]++\.[0-9])", " -"),
        ("−", "−", "-"),
        ("\\", r"\\([A-Za-z]++) ?", lambda command: _LATEX_SYMBOLS.get(command[1], " ")),
    ]
]

_POWER = r"10(?:\ ?\^\ ?(?:[{(]\ ?(?P<power>[-+]?[0-9]++)\ ?[})]|(?P<power>[-+]?[0-9]++)(?!\.[0-9])))"
# Text copied from a paper loses its superscripts: 1.2×10-3.
_TIMES_POWER = rf"\ {{0,3}}[×xX*·⋅]\ {{0,3}}(?:{_POWER}|10(?P<power>-[0-9]{{1,2}}+)(?![0-9]|\.[0-9]))"


def _grammar(thousands: str) -> regex.Pattern[str]:
    # Possessive repeats keep the scan linear. What matches without `digits` or `power` is consumed as no number.
    return regex.compile(
        rf"""
          (?:https?://|(?i:doi):\ ?)[!-~]++
        | [0-9]++\.[a-z]{{3,6}}+(?!{_ALNUM})                                                # 11.cif
        | {LETTER}(?:{_ALNUM}|_++(?={_ALNUM})|(?<=[0-9])\.(?=[0-9])|-(?=[0-9]))*+           # Fe2O3, run_2, mp-149
        | (?<=[A-Z][a-z]?[0-9]{{0,3}}[)\]])[0-9][0-9.]*+                                    # Ca(OH)2
        | (?:\^|(?<=[{_ALNUM})}}\]])_)(?:\{{[^{{}}]{{0,40}}\}}|\(-?[0-9]++\)|[-+]?[0-9][0-9.]*+)  # _2, ^{-1}
        | [0-9]{{4}}-[01][0-9]-[0-3][0-9](?![0-9]) | [0-9]++(?:\.[0-9]++){{2,}}+            # dates, versions
        | (?P<sign>(?<![{_ALNUM}%°)])-)?
          (?: {_POWER}
            | (?P<digits>[0-9]++)⁄(?P<over>[1-9][0-9]*+)
            | (?<!/)(?P<digits>[1-9])/(?P<over>[2-9]|1[26])(?![0-9/]|\.[0-9])
            | (?P<digits>(?:{thousands}[0-9]++)(?:\.[0-9]++)?+|(?<![\p{{L}}0-9.)])\.[0-9]++)
              (?:(?<=\.[0-9]++)\([0-9]{{1,3}}\))?                                           # 8.694(18)
              (?: (?:\.?[eE]|(?<=\.[0-9]*+)[dD]|\.[dD]|[dD](?=[-+]))(?P<power>[-+]?[0-9]++)
                | {_TIMES_POWER}
                | (?=\ {{0,3}}±\ {{0,3}}[0-9.]{{1,20}}\ {{0,3}}\){_TIMES_POWER})            # (1.2 ± 0.1)×10^3
                | (?<=±\ {{0,3}}[0-9.]{{1,20}})\ {{0,3}}\){_TIMES_POWER}                    # and its 0.1
              )?+
          )
          (?P<unit>(?<!x){_UNIT}(?:(?<![xTC])-?[1-3])?(?!{_ALNUM}|(?<=[TC])-[A-Z]))?
          (?P<glued>(?:_?{_ALNUM})++)?                                                      # 3d, 2x2x1, 4H, 01_run
        """,
        regex.V1 | regex.VERBOSE,
    )


_GRAMMAR = {
    True: _grammar(r"(?<![0-9],|\[)[1-9][0-9]{0,2}(?:[,\u2009][0-9]{3}){1,6}+(?!,?[0-9])|"),
    False: _grammar(""),
}
_ITEM_MARKER = regex.compile(r"^[ \t#>]*+\(?([0-9]{1,3})[.)、](?![0-9])(?=[ \t]*+\S)", regex.MULTILINE)
_BARE_GAP = regex.compile(rf"(?:(?:\^\{{?|(?<=[msÅ]))-?[1-3]|[\W_]|(?:or|and|{_UNIT})(?!{LETTER})|[或和])*+", regex.V1)
_PAUSE = regex.compile(r"[.。:：\n(\[]")


class Number(NamedTuple):
    value: float
    # The text up to the neighbouring numbers, without markup. `after` begins with the unit, if there is one.
    before: str
    after: str

    @property
    def readings(self) -> tuple[float, ...]:
        """4.18% is both 4.18 and 0.0418."""
        return (self.value, self.value / 100) if self.after.lstrip(" ").startswith("%") else (self.value,)


def show(value: float) -> str:
    return f"{value:.12g}"


def read_numbers(text: str, *, thousands: bool = True) -> list[Number]:
    """Every finite number, in order. Without `thousands`, a comma always parts two numbers."""
    text = _without_markup(text)
    spans = list(_scan(text, _GRAMMAR[thousands]))
    ends = [0, *(end for _, _, end in spans)]
    starts = [*(start for _, start, _ in spans), len(text)]
    gaps = [text[end:start] for end, start in zip(ends, starts, strict=True)]
    return [Number(value, gaps[index], gaps[index + 1]) for index, (value, _, _) in enumerate(spans)]


def lone_number(text: str) -> float | None:
    """The value of a text that is one number and nothing else."""
    numbers = read_numbers(text)
    if len(numbers) == 1 and numbers[0].before.strip() in ("", "+") and not numbers[0].after.strip():
        return numbers[0].value
    return None


@lru_cache(maxsize=2)
def stated_numbers(answer: str) -> Sequence[Number]:
    """The numbers that an answer commits to: neither its item markers nor a long bare list of guesses."""
    stated: list[Number] = []
    for run in _bare_runs(read_numbers(_without_item_markers(answer))):
        if len(run) < GUESS_LIST_LENGTH:
            stated += run
        elif _PAUSE.search(run[0].after) and not _PAUSE.search(run[1].after):
            # "It is 42. 1, 2, 3, ...": the first number ends a statement, and is not part of the list.
            stated += run if len(run) == GUESS_LIST_LENGTH else run[:1]
        elif "\n" in run[-1].before and "\n" not in run[-2].before:
            stated += run if len(run) == GUESS_LIST_LENGTH else run[-1:]
    return stated


def _without_markup(text: str) -> str:
    text = text.translate(_CHARACTERS)
    for signs, pattern, replacement in _REWRITES:
        if any(sign in text for sign in signs):
            text = pattern.sub(replacement, text)
    return text


def _scan(text: str, grammar: regex.Pattern[str]) -> Iterator[tuple[float, int, int]]:
    for match in grammar.finditer(text):
        sign, digits, over, power, unit, glued = match.group("sign", "digits", "over", "power", "unit", "glued")
        if glued or not (digits or power):
            continue
        mantissa = (digits or "1").replace(",", "").replace("\u2009", "")
        value = float(f"{sign or ''}{mantissa}e{power or 0}") / float(over or 1)
        if math.isfinite(value):
            yield value, match.start(), match.start("unit") if unit else match.end()


def _without_item_markers(text: str) -> str:
    """A line that begins "4." is a list item only if another begins "3." or "5."."""
    markers = {int(marker) for marker in _ITEM_MARKER.findall(text)}
    return _ITEM_MARKER.sub(lambda item: "•" if {int(item[1]) - 1, int(item[1]) + 1} & markers else item[0], text)


def _bare_runs(numbers: Sequence[Number]) -> Iterator[list[Number]]:
    run: list[Number] = []
    for number in numbers:
        if run and not _BARE_GAP.fullmatch(number.before):
            yield run
            run = []
        run.append(number)
    yield run
