"""Reads the unit that follows a number, and converts between units with pint."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import regex

if TYPE_CHECKING:
    import pint

_FACTOR = regex.compile(
    r"""\ *+(?P<operator>[/·⋅*]|per\ )?\ *+(?P<open>\()?
        (?P<name>°\ ?[CF](?![a-z])|[%°]|[µμ]\ ?_?[A-Za-zΩ]++|[A-Za-zÅΩ_]++)
        (?:\^?\(?(?P<power>-?[1-9])\)?(?![0-9]|\.[0-9])(?<=[0-9]|\(-?[0-9]\)))?(?P<close>\))?""",
    regex.VERBOSE,
)
# English words that pint would take for inches, attoseconds, years and so on.
_PROSE = {"a", "am", "an", "are", "as", "at", "in", "is", "point", "points", "count", "turn"}
_SPELLED_OUT = {
    r"electron[ -]volts?|电子伏特?|\bev\b": "eV",
    r"deg(?:rees?)? (?:Celsius|C\b)|Celsius|摄氏度|℃": "°C",
}
_MAX_FACTORS = 6


@cache
def _registry() -> "pint.UnitRegistry[Any]":
    import pint

    registry: pint.UnitRegistry[Any] = pint.UnitRegistry()
    # An atom is a particle, so that eV/atom converts to kJ/mol, but neither to eV nor to eV per formula unit.
    for definition in (
        "@alias particle = atom",
        "formula_unit = [formula_unit] = fu",
        "@alias hartree = Ha = Hartree",
        "@alias angstrom = Ang = ang = Angstrom",
        "@alias bohr = Bohr",
        "@alias ohm = Ohm",
        "@alias kelvin = Kelvin",
        "@alias torr = Torr",
        "@alias bohr_magneton = µB = μB = muB",
    ):
        registry.define(definition)
    return registry


@lru_cache(maxsize=1024)
def _parse(unit: str) -> "pint.Unit | None":
    try:
        return _registry().parse_units(unit)
    except Exception:  # noqa: BLE001 (pint evaluates the text, and raises whatever its evaluator does)
        return None


def leading_unit(text: str) -> str:
    """The unit that `text` begins with, in a form that pint reads; empty if there is none."""
    text = regex.sub(r"^[ }~_*)]*+-?", "", text[:80])
    for words, symbol in _SPELLED_OUT.items():
        text = regex.sub(words, symbol, text)
    text = regex.sub(r"f\.u\.?|formula units?", "fu", regex.sub(r"[{}]", "", text).replace("~", " "))
    text = regex.sub(r"^(?:wt|at|mol)\.? ?%", "%", text)
    unit, complete, position = "", "", 0
    for _ in range(_MAX_FACTORS):
        if not (factor := _FACTOR.match(text, position)):
            break
        name = regex.sub(r"(?<=[°µμ])[ _]+", "", factor["name"]).rstrip("_")
        divides = factor["operator"] in ("/", "per ")
        is_prose = name in _PROSE and (unit or text[factor.end() :].strip(" ."))
        # An unknown divisor stays, so that eV/cell is not taken for eV.
        if not divides and (is_prose or factor["open"] or not name or _parse(name) is None):
            break
        unit += ("/" if unit else "1/") if divides else (" " if unit else "")
        unit += f"{factor['open'] or ''}{name}" + (f"^{factor['power']}" if factor["power"] else "")
        unit += ")" if factor["close"] and unit.count("(") > unit.count(")") else ""
        complete = unit if unit.count("(") == unit.count(")") else complete
        position = factor.end()
        if factor["close"]:
            break
    return complete


def _reference_unit(unit: str) -> "pint.Unit | None":
    plain = regex.sub(r"f\.u\.?", "fu", regex.sub("[{}]", "", unit))
    return _parse(regex.sub(r"(?<=[A-Za-zÅ])(-?[1-9])\b", r"^\1", plain))


def is_unit(unit: str) -> bool:
    return _reference_unit(unit) is not None


def convert(value: float, unit: str, target: str) -> float | None:
    """None when the units measure different things. A bare number has no unit, not even degrees or percent."""
    import pint

    wanted = _reference_unit(target)
    if wanted is None or (not unit and wanted != _parse("")):
        return None
    # Plain text writes A for Å and C for °C, which pint reads as ampere and coulomb.
    for spelling in (unit, regex.sub(r"\bA\b", "Å", unit), regex.sub(r"^C$", "°C", unit)):
        if (source := _parse(spelling)) is not None:
            try:
                converted = float(_registry().Quantity(value, source).to(wanted).magnitude)
            except (pint.PintError, ArithmeticError):
                continue
            return value if source == wanted else float(f"{converted:.14g}")
    return None
