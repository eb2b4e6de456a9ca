"""The strict verifier of a short answer: one number, one option or one text, and nothing else."""

from decimal import Decimal
from typing import Self

import regex
from pydantic import Field, model_validator

from assay_core.file_text import excerpt
from bench_server.grading.verifiers.base import Submission, Verdict, Verifier
from bench_server.grading.verifiers.bounds import around
from bench_server.grading.verifiers.commitment import (
    DENIAL,
    HEDGE,
    LIMIT,
    SECOND_THOUGHT,
    Commitment,
    commitment,
    plain,
    sentences,
)
from bench_server.grading.verifiers.numbers import LETTER, Number, read_numbers
from bench_server.grading.verifiers.tokens import Spellings
from bench_server.grading.verifiers.units import convert, is_unit, leading_unit

# Put in the place of the expected words and of other options, so that those may hold "not", "or" and full stops.
_RIGHT, _RIVAL = "\ue000", "\ue001"
_IS = r"(?:\b(?:is|are|was|were|be|equals|called|choose|select|pick)\b:?|'s\b|[:=≈是为])"
_CLAIM = regex.compile(
    rf"""(?:(?P<lead>.*){_IS})?[ "']*+(?:(?:the|an?|option|choice)\ )?[ "'(\[]*+{_RIGHT}["')\],;]*+
        (?:\ ?\((?P<gloss>[^(),;]*+)\)|(?<=,)\ (?P<gloss>(?:the|an?|which)\ [^(),;]*+))?
        (?:\ is\ (?:correct|right|the\ (?P<aside>[^,;:]*+))|,?\ (?:because|since|as)\ (?P<reason>.*+))?""",
    regex.IGNORECASE | regex.VERBOSE,
)
_DESCRIPTION = regex.compile(r"(?:(?:the|an?) .+ )?(?:of|in|on|at|from|with|by|for|which|it|see|because|since) ")
_RENAMING = regex.compile(r"(?:in (?:fact|truth|reality)|(?:which|it) (?:is|was)(?: (?:really|actually|also))?) \S+")
_PROPERTY = regex.compile(r"\pL\w{0,3} ?[=≈] ?-?[0-9.]+ ?\S*")
# Not a unit, as in `300 K`, nor part of a word, as in `Si-O` or `X-ray`.
_LETTER_ALONE = regex.compile(r"(?<![0-9] ?°?|\w[-=])\b[A-Z]\b(?![-=]\w)|^[a-z]$")
_GROUP_NUMBER = regex.compile(r"(?i)(?:space group )?#?[0-9]{1,3}")
_YES_OR_NO = regex.compile(rf"^{_RIGHT} ?[,;:—-] ?+(?!(?i:(?:and |but |or )?(?:yes|no|true|false))\W*$)")
_ANOTHER_CLAIM = regex.compile(rf"{_IS} (?!{_RIGHT})(?:\S+ )?\S+$")
_RIVAL_CLAIM = regex.compile(rf"(?:^|{_IS})\W*{_RIVAL}\W*$|^\W*{_RIVAL} is (?:also )?(?:correct|right)")
_COURTESY = regex.compile(r"(?i)thanks|thank you|done|explanation|reasoning")
_NAMED_AGAIN = regex.compile(r"\banswer is (?:\p{Lu}|[-0-9.]+$)")
_OPERATOR = regex.compile(r"(?i)\b(?:minus|negative|twice|(?:half|root) of|(?:sqrt|log|ln|exp|sin|cos|tan) ?\(?) *$")
_CHANGED = regex.compile(
    r"(?i)[ }]*+(?:(?:hundred|thousand|[mbt]r?illion|dozen|squared|cubed|pi|at (?:least|most)|and (?:a half|up|more))\b"
    r"|[+^×π√万亿千百]|x(?![\w-])|!\S)"
)
_UNREAD_LATEX = regex.compile(r"\\(?:sqrt|pi|[lg]eq?|[lg]t|neq?|log|ln|exp|sin|cos|tan)(?![a-z])|√")
_CONDITION = regex.compile(r"(?i)\b(?:at|for|in|of) $")
_FRACTION = regex.compile(r"(-?[1-9][0-9]{0,2})/([1-9][0-9]{0,2})")
_REASON = regex.compile(r"(?i),? (?:because|since) ")
# Only what floating point loses: a count of 10 digits must still be exact.
_NOISE = 1e-15
# As a share of the value. A wider ± is a range of guesses.
_WIDEST_UNCERTAINTY = 0.25


class FinalAnswer(Verifier):
    bare_value = "text"

    text: Spellings | None = None
    case_sensitive: bool = False
    number: float | None = None
    tolerance: float = Field(default=0, ge=0)
    unit: str = Field(default="", max_length=60)
    choice: str | None = Field(default=None, pattern="^[A-Z]$")
    options: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if [self.text, self.number, self.choice].count(None) != 2:
            raise ValueError("give one of text, number and choice")
        if self.options and self.choice not in self.options:
            raise ValueError("choice must be a key of options")
        return self

    def slow_problems(self) -> list[str]:
        return ["the reference's unit is unknown"] if self.unit and not is_unit(self.unit) else []

    def check(self, submission: Submission) -> Verdict:
        if self.number is None:
            expected = self.choice or " or ".join(self.text or [])
        else:
            expected = f"{around(self.number, self.tolerance)} {self.unit}".strip()
        if problems := self.slow_problems():
            return Verdict(None, problems[0], expected)
        said = commitment(submission.answer)
        if not sentences(said.text) and said.text.strip() not in (self.text or []):
            return Verdict(False, "there is no answer", expected)
        place = f"the {'final statement' if said.marked else 'answer'} {excerpt(said.text)!r}"
        if said.doubted:
            return Verdict(False, f"{place} is doubted or denied", expected)
        passed = self._has_words(said) if self.number is None else self._has_number(said, self.number)
        return Verdict(passed, f"{place} {'is' if passed else 'is not'} the expected answer alone", expected)

    def _has_words(self, said: Commitment) -> bool:
        if said.text.strip() in (self.text or []):
            return True
        text = self._with_placeholders(plain(said.text))
        if self.text and self.text[0].casefold() in ("yes", "no", "true", "false"):
            text = _YES_OR_NO.sub(f"{_RIGHT} because ", text)
        first, *rest = sentences(text) or [""]
        if not (claim := _CLAIM.fullmatch(first)):
            return False
        aside = " ".join(claim.captures("gloss") + claim.captures("aside"))
        frame = f"{claim['lead'] or ''} {aside}"
        if HEDGE.search(frame) or DENIAL.search(frame) or frame.count(_RIVAL) > 1 or _RIVAL in aside:
            return False
        if claim["gloss"] and not self._is_gloss(claim["gloss"].strip()):
            return False
        # "It is Lyon and it is Paris" makes two claims.
        if regex.search(rf"{_IS} .*(?:[,;]|\band\b)", claim["lead"] or "") or SECOND_THOUGHT.search(first):
            return False
        return not any(_takes_back(sentence, said) for sentence in rest)

    def _is_gloss(self, words: str) -> bool:
        """Whether what is set beside the answer cannot be a second one. No rule tells `(France)` from `(Lyon)`."""
        if self.text is None:
            return not _LETTER_ALONE.search(words)
        if _RENAMING.fullmatch(words) and _RIGHT not in words:
            return False
        if words == _RIGHT or _PROPERTY.fullmatch(words) or _DESCRIPTION.match(words):
            return True
        return any(
            _abbreviates(words, given)
            or _abbreviates(given, words)
            or (_GROUP_NUMBER.fullmatch(words) and not given[-1].isdigit())
            for given in self.text
        )

    def _with_placeholders(self, text: str) -> str:
        text = text.replace(_RIGHT, "?").replace(_RIVAL, "?")
        # Each is a pattern, its length and its placeholder. The longest goes first: "iron oxide" before "iron".
        forms = [
            (self._words(one), len(one), _RIGHT) for given in self.text or [] for one in (given, *_decimals(given))
        ]
        for letter, option in (self.options or ({self.choice: ""} if self.choice else {})).items():
            mark, label = _RIGHT if letter == self.choice else _RIVAL, regex.escape(letter)
            forms.append((rf"{label}|(?i:\(?{label}\)|^{label}(?=\.?$))", 1, mark))
            if words := option and self._words(option):
                forms.append((rf"\(?(?i:{label})(?:[).:,]| ?[-—])? ?(?:{words}|\({words}\))", len(option) + 2, mark))
                # Among the elements B, C and N, the letter is the label.
                if option.upper() not in self.options:
                    forms.append((rf"{words}(?: \({label}\))?", len(option), mark))
        forms.sort(key=lambda form: -form[1])
        either = "|".join(f"({pattern})" for pattern, _, _ in forms)
        whole = regex.compile(rf"(?<![{LETTER}0-9])(?:{either})(?![{LETTER}0-9])", regex.V1)
        return whole.sub(lambda found: forms[(found.lastindex or 1) - 1][2], text)

    def _words(self, spelling: str) -> str:
        words = " ".join(plain(spelling).split()).rstrip(".") or spelling
        alike = [one for one in self.options.values() if one.casefold() == spelling.casefold()]
        if self.case_sensitive or len(alike) > 1:
            return regex.escape(words)
        return f"(?i:{regex.escape(words if self.options else regex.sub(r'^(?i:the) ', '', words))})"

    def _has_number(self, said: Commitment, wanted: float) -> bool:
        first, *rest = sentences(said.text) or [""]
        first = _REASON.split(first)[0]
        if HEDGE.search(first) or DENIAL.search(first):
            return False
        # In "5 + 6 = 11" and "the gap at 300 K is 1.1 eV", the value follows the last verb.
        stated = next((part for part in reversed(regex.split(rf"{_IS}|\\approx", first)) if read_numbers(part)), "")
        if _UNREAD_LATEX.search(stated) or regex.search(rf"{_IS} ?[-0-9.]+(?:[,;]| and) .*{_IS}", first):
            return False
        numbers: list[Number] = []
        for one in read_numbers(stated):
            if not one.before.rstrip().endswith("±"):
                numbers.append(one)
            elif numbers and _is_too_wide(one, numbers[-1]):
                return False
        numbers = numbers[:1] + [one for one in numbers[1:] if not _CONDITION.search(one.before)]
        if not numbers or _CHANGED.match(numbers[0].after):
            return False
        if LIMIT.search(numbers[0].before) or _OPERATOR.search(numbers[0].before):
            return False
        if not self._is(numbers[0], wanted) or not all(self._restates(one, wanted) for one in numbers[1:]):
            return False
        # Prose that marks no answer may only be passing through this value on its way to another.
        in_passing = not said.marked and bool(regex.search(r"\pL", first.partition(stated)[0] + numbers[0].before))
        for sentence in rest:
            others = [one for one in read_numbers(sentence) if not self._is(one, wanted)]
            if SECOND_THOUGHT.search(sentence) or (others and (in_passing or _takes_back(sentence, said))):
                return False
        return True

    def _is(self, number: Number, wanted: float, slack: float = 0) -> bool:
        values: tuple[float | None, ...] = number.readings
        # The prompt names the unit, so a bare number is in it.
        if self.unit and (unit := leading_unit(regex.sub(r"^ *± *[0-9.]*", "", number.after))):
            values = (convert(number.value, unit, self.unit),)
        allowed = max(self.tolerance, slack * abs(wanted)) + _NOISE * abs(wanted)
        return any(value is not None and abs(value - wanted) <= allowed for value in values)

    def _restates(self, number: Number, wanted: float) -> bool:
        """The same value again, which may be rounded if it is in brackets and in a unit."""
        return self._is(number, wanted, 0.01 if self.unit and number.before.rstrip().endswith("(") else 0)


def _abbreviates(short: str, long: str) -> bool:
    if regex.fullmatch("[A-Z][a-z]?", short) and long.isalpha():
        from pymatgen.core.periodic_table import Element

        return bool(Element.is_valid_symbol(short) and Element(short).long_name.casefold() == long.casefold())
    initials = "".join(regex.findall(r"\b\pL", long))
    return len(initials) > 1 and initials.casefold() == short.casefold()


def _decimals(text: str) -> list[str]:
    """1/2 is also 0.5. No decimal is 1/3, and 4/4 is a label."""
    if not (parts := _FRACTION.fullmatch(text)):
        return []
    value = Decimal(parts[1]) / Decimal(parts[2])
    return [str(value)] if value % 1 and value == round(value, 6) else []


def _is_too_wide(uncertainty: Number, number: Number) -> bool:
    # In "1.12 eV ± 20 meV" and "11 ± 5%" the two cannot be compared as they stand.
    if uncertainty.before.strip() != "±" or uncertainty.after.lstrip().startswith("%"):
        return False
    return 0 < _WIDEST_UNCERTAINTY * abs(number.value) < uncertainty.value


def _takes_back(sentence: str, said: Commitment) -> bool:
    """Whether what follows the answer is a doubt or another answer, and not an explanation."""
    if SECOND_THOUGHT.search(sentence) or _RIVAL_CLAIM.search(sentence) or _NAMED_AGAIN.search(sentence):
        return True
    if _COURTESY.fullmatch(sentence) or sentence == _RIGHT:
        return False
    is_fragment = len(regex.findall(r"\p{Han}{2}|\pL+", sentence)) < 3
    return is_fragment or (not said.marked and bool(_ANOTHER_CLAIM.search(sentence)))
