"""`sc005_disorder_formulas`: the formulas that an answer gives for five ordered replicas of disordered crystals."""

import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

import regex

from assay_core.file_text import excerpt
from assay_core.question import Reference
from assay_core.structures.elements import is_formula
from bench_server.grading.verifiers.base import Submission, Verdict, Verifier, all_of

if TYPE_CHECKING:
    from pymatgen.core import Composition

FORMULAS = ("H144C48N24Cl24O96", "H288C80N48Cl48O192", "Ag8H112C40N16Cl24O96", "Fe2H40C24N16O2")

_COUNT = r"(?:[0-9]++(?:\.[0-9]++)?+)?+"
_ELEMENT = rf"[A-Z][a-z]?+{_COUNT}"
# Some symbols are English words too, and may begin the next sentence.
_SPACED_ELEMENT = rf"(?!(?:I|In|As|At|Am|Be|He|No)\b){_ELEMENT}(?![A-Za-z])"
_COMPACT = rf"(?P<units>(?:{_ELEMENT}|[(\[](?&units)[)\]]{_COUNT}){{1,60}}+)"
_FORMULA_LIKE = regex.compile(
    rf"(?<![A-Za-z0-9])(?:{_SPACED_ELEMENT}(?: {_SPACED_ELEMENT}){{2,30}}|{_COMPACT})(?![A-Za-z0-9])"
)
_SUBSCRIPT_MARKUP = regex.compile(r"</?sub>|\\(?:math[a-z]++|text|ce)|_(?=[{0-9])|[{}]")
_STRUCTURE_NAME = regex.compile(r"(?i)(?P<wanted>DAN\p{Pd}2)(?![0-9])|DAP\p{Pd}4|PAP\p{Pd}[HM][45]|TILPEN")
_LABEL = regex.compile(r"(?i)chemical(?:\\?_| )formula")


def _formulas(text: str) -> Iterator[tuple[str, "Composition"]]:
    """Those with a count and three or more elements: `CIF`, `P21` and a fragment such as `NO3` are not meant."""
    from pymatgen.core import Composition

    for written in dict.fromkeys(match[0] for match in _FORMULA_LIKE.finditer(text)):
        formula = written.replace(" ", "")
        if regex.search("[0-9]", formula) and is_formula(formula) and len(parts := Composition(formula)) >= 3:
            yield written, parts


def _dan2_formula(answer: str) -> "tuple[str, Composition] | None":
    """From the passages that run from a mention of DAN-2 to that of any structure."""
    names = list(_STRUCTURE_NAME.finditer(answer))
    ends = [*(name.start() for name in names[1:]), len(answer)]
    passages = [answer[name.end() : end] for name, end in zip(names, ends, strict=False) if name["wanted"]]
    labelled = [rest for passage in passages for rest in _LABEL.split(passage)[1:]]
    quoted = [code for passage in passages for code in regex.findall(r"`([^`\n]++)(?=`)", passage)]
    return next((found for text in labelled + quoted + passages for found in _formulas(text)), None)


class DisorderFormulas(Verifier):
    needs_reference = False

    @classmethod
    def from_reference(cls, reference: Reference) -> Self:
        """The formulas belong to the verifier, so a reference of any shape will do."""
        return cls()

    def check(self, submission: Submission) -> Verdict:
        answer = _SUBSCRIPT_MARKUP.sub("", unicodedata.normalize("NFKC", submission.answer))
        return all_of([self._check_known(answer), self._check_dan2(answer)])

    def _check_known(self, answer: str) -> Verdict:
        from pymatgen.core import Composition

        stated = [parts.fractional_composition for _, parts in _formulas(answer)]
        missing = [formula for formula in FORMULAS if Composition(formula).fractional_composition not in stated]
        reason = f"the answer gives {len(FORMULAS) - len(missing)} of the {len(FORMULAS)} reference formulas"
        return Verdict(not missing, reason, ", ".join(missing or FORMULAS))

    def _check_dan2(self, answer: str) -> Verdict:
        if (found := _dan2_formula(answer)) is None:
            return Verdict(False, "it gives no formula for DAN-2")
        written, parts = found
        whole = all(amount == round(amount) for amount in parts.values())
        return Verdict(whole, f"its formula for DAN-2 is {excerpt(written)}", "whole numbers of atoms in DAN-2")
