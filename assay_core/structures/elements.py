"""Element symbols and formulas, checked without pymatgen so that the server can refuse a bad reference."""

from typing import Annotated

import regex
from pydantic import AfterValidator

_PERIODS = (
    "H He",
    "Li Be B C N O F Ne",
    "Na Mg Al Si P S Cl Ar",
    "K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr",
    "Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe",
    "Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn",
    "Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og",
)
SYMBOLS = tuple(symbol for period in _PERIODS for symbol in period.split())

_FORMULA = regex.compile(r"(?:(?:[A-Z][a-z]?|\((?R)\)|\[(?R)\])(?:(?=[0-9.]*[1-9])[0-9]*\.?[0-9]+)?+)++")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789", " ")


def element_of(label: str) -> str | None:
    """Fe for `Fe`, `FE`, `Fe3+`, `Fe1` or `Fe_pv`. Deuterium is hydrogen."""
    letters = regex.split("[^A-Za-z]", label.strip(), maxsplit=1)[0].title()
    return "H" if letters == "D" else letters if letters in SYMBOLS else None


def _element(label: str) -> str:
    if not regex.fullmatch(r" *[A-Za-z]{1,2}(?:[0-9]?[-+])? *", label) or (symbol := element_of(label)) is None:
        raise ValueError("not the symbol of an element")
    return symbol


def is_formula(text: str) -> bool:
    return len(text) <= 200 and bool(_FORMULA.fullmatch(text)) and {*regex.findall("[A-Z][a-z]?", text)} <= {*SYMBOLS}


def _formula(text: str) -> str:
    if not is_formula(formula := text.translate(_SUBSCRIPTS)):
        raise ValueError("not a chemical formula of known elements")
    return formula


Symbol = Annotated[str, AfterValidator(_element)]
Formula = Annotated[str, AfterValidator(_formula)]
