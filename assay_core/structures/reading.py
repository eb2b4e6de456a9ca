"""Reads a structure file into pymatgen objects whose species are plain elements."""

import warnings
from collections.abc import Callable
from functools import lru_cache
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import numpy as np
import regex
from pymatgen.core import Lattice, Molecule, Structure
from pymatgen.io.vasp.inputs import Poscar

from assay_core.file_text import Unreadable, excerpt, parse_json, read_text
from assay_core.structures.cif import read_cif
from assay_core.structures.elements import SYMBOLS, element_of

MAX_ATOMS = 200_000
_MAX_LENGTH = 1e6
_MIN_THICKNESS = 0.01
_FORTRAN_EXPONENT = regex.compile(r"(?<=[0-9.])[dD](?=[-+]?[0-9])")

Atoms: TypeAlias = Structure | Molecule


@lru_cache(maxsize=8)
def read_structure(name: str, path: Path) -> Atoms:
    """Cached, since a stored path is a hash of its content: callers must not change what they get."""
    return parse_structure(name, read_text(path))


def parse_structure(name: str, text: str) -> Atoms:
    kind = _format(name, text)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _sound(_READERS[kind](text))
    except (Unreadable, MemoryError, ImportError, OSError):
        raise
    except Exception as error:  # pymatgen's parsers raise whatever a malformed file trips over
        raise Unreadable(f"it is not a valid {kind} file ({excerpt(str(error)) or type(error).__name__})") from error


def read_xyz_frames(text: str) -> list[Atoms]:
    lines = text.strip().split("\n")
    frames, start = [], 0
    while start < len(lines):
        if not lines[start].strip():
            start += 1
            continue
        count = int(lines[start])
        rows = [line.split() for line in lines[start + 2 : start + 2 + count]]
        if not 0 < count == len(rows):
            raise Unreadable(f"line {start + 1} announces {count} atoms, but {len(rows)} lines follow")
        frames.append(_xyz_frame(lines[start + 1], rows))
        start += count + 2
    return frames


def _xyz_frame(comment: str, rows: list[list[str]]) -> Atoms:
    pairs = regex.findall(r'(?<!\w)(\w++) *= *(?|"([^"]*+)"|(\S++))', comment)
    settings = {key.lower(): value for key, value in pairs}
    layout = settings.get("properties", "species:S:1:pos:R:3").lower().split(":")
    columns = dict(zip(layout[::3], np.cumsum([0, *map(int, layout[2::3])]).tolist(), strict=False))
    # As in ASE, which defines the format in practice, atomic numbers win over symbols that contradict them.
    labels = [row[columns["z" if "z" in columns else "species"]] for row in rows]
    species = [SYMBOLS[int(label) - 1] if label.isdigit() and int(label) else _element(label) for label in labels]
    coords = [[_number(row[columns["pos"] + axis]) for axis in range(3)] for row in rows]
    periodic = tuple(flag[0] in "tT1" for flag in regex.findall(r"\w+", settings.get("pbc", "T T T")))
    if "lattice" not in settings or not any(periodic):
        return Molecule(species, coords, charge_spin_check=False)
    lattice = Lattice(np.array(settings["lattice"].split(), dtype=float), pbc=periodic)
    return Structure(lattice, species, coords, coords_are_cartesian=True)


def _read_poscar(text: str) -> Structure:
    rows = [words for line in text.split("\n") if (words := regex.split("[#!]", line, maxsplit=1)[0].split())]
    # The title may be blank or a comment, so it is whatever precedes the scale and the first lattice vector.
    title = rows.pop(0) if len(rows[1]) < 3 or len(rows[0]) > 1 or regex.search("[A-Za-z]", rows[0][0]) else []
    cell, rest = rows[:4], rows[4:]
    names = list(takewhile(lambda row: not row[0].isdigit(), rest))
    numbers = list(takewhile(lambda row: row[0].isdigit(), rest[len(names) :]))
    counts = [int(word) for row in numbers for word in takewhile(str.isdigit, row)]
    body = rest[len(names) + len(numbers) :]
    if not counts:
        raise Unreadable("it is not a valid POSCAR file (no line gives the numbers of atoms)")
    mode_lines = 2 if body[0][0][0] in "sS" else 1
    atoms = body[mode_lines : mode_lines + sum(counts)]
    if len(atoms) < sum(counts):
        raise Unreadable(f"it announces {sum(counts)} atoms, but has {len(atoms)} lines of coordinates")
    species = [_element(word) for row in names for word in row] or _unlisted_species(title, counts, atoms, mode_lines)
    if len(species) != len(counts):
        raise Unreadable(f"it names {len(species)} species for {len(counts)} counts of atoms")
    # pymatgen reads neither a scale for each axis nor Fortran's 1D-3.
    scales = [_number(word) for word in takewhile(regex.compile(r"[-+.0-9]").match, cell[0])]
    clean = [cell[0][:1] if len(scales) != 3 else ["1"], *cell[1:], species, list(map(str, counts))]
    text = _FORTRAN_EXPONENT.sub("e", "\n".join(map(" ".join, [["title"], *clean, *body[:mode_lines], *atoms])))
    structure = Poscar.from_str(text, read_velocities=False).structure
    if len(scales) == 3:
        structure.lattice = Lattice(structure.lattice.matrix * scales)
    return structure


def _number(word: str) -> float:
    return float(_FORTRAN_EXPONENT.sub("e", word))


def _unlisted_species(title: list[str], counts: list[int], atoms: list[list[str]], mode_lines: int) -> list[str]:
    """VASP 4 has no species line, and pymatgen would invent H, He, Li... for it."""
    groups = np.split(np.arange(len(atoms)), np.cumsum(counts)[:-1])
    trailing = [{element_of("".join(atoms[index][3 * mode_lines :][:1])) for index in group} for group in groups]
    if all(len(labels) == 1 and None not in labels for labels in trailing):
        return [str(labels.pop()) for labels in trailing]
    if (words := list(takewhile(SYMBOLS.__contains__, title))) and len(words) == len(counts):
        return words
    formula = "".join(takewhile(regex.compile(r"(?:[A-Z][a-z]?[0-9]*)+").fullmatch, title))
    parts = regex.findall("([A-Z][a-z]?)([0-9]*)", formula)
    in_ratio = (
        len(parts) == len(counts) and len({int(n or 1) / c for (_, n), c in zip(parts, counts, strict=True)}) == 1
    )
    if in_ratio and all(symbol in SYMBOLS for symbol, _ in parts):
        return [symbol for symbol, _ in parts]
    raise Unreadable("it does not say which elements it holds; add a species line above the numbers of atoms")


def _read_json(text: str) -> Atoms:
    # Not `from_dict`: that imports and calls whichever class the file names.
    document = parse_json(text)
    sites = document["sites"]
    species = [{_element(part["element"]): float(part["occu"]) for part in site["species"]} for site in sites]
    if "lattice" not in document:
        return Molecule(species, [site["xyz"] for site in sites], charge_spin_check=False)
    return Structure(document["lattice"]["matrix"], species, [site["abc"] for site in sites])


def _element(label: str) -> str:
    if (element := element_of(label)) is None:
        raise Unreadable(f"{excerpt(label)!r} names no element")
    return element


_READERS: dict[str, Callable[[str], Atoms]] = {
    "CIF": read_cif,
    "POSCAR": _read_poscar,
    "XYZ": lambda text: read_xyz_frames(text)[-1],
    "pymatgen JSON": _read_json,
    "XSF": lambda text: Structure.from_str(text, fmt="xsf"),
    "CSSR": lambda text: Structure.from_str(text, fmt="cssr"),
}
_SUFFIXES = {".cif": "CIF", ".mcif": "CIF", ".xyz": "XYZ", ".extxyz": "XYZ", ".json": "pymatgen JSON"}
_SUFFIXES |= {".vasp": "POSCAR", ".poscar": "POSCAR", ".xsf": "XSF", ".cssr": "CSSR"}


def _format(name: str, text: str) -> str:
    path = PurePosixPath(name.lower())
    if path.suffix in _SUFFIXES:
        return _SUFFIXES[path.suffix]
    if "poscar" in path.name or "contcar" in path.name:
        return "POSCAR"
    if regex.search(r"(?i)_cell[._]length_a", text):
        return "CIF"
    return "XYZ" if regex.match(r"\s*+[0-9]++ *+\n.*+\n[ \t]*+[A-Za-z]", text) else "POSCAR"


def _sound(atoms: Atoms) -> Atoms:
    if not 0 < len(atoms) <= MAX_ATOMS:
        raise Unreadable(f"it has {len(atoms)} atoms; from 1 to {MAX_ATOMS:,} can be read")
    if unknown := {species.symbol for species in atoms.composition} - {*SYMBOLS}:
        raise Unreadable(f"{excerpt(min(unknown))!r} names no element")
    if not (np.abs(atoms.cart_coords) < _MAX_LENGTH).all():
        raise Unreadable("a coordinate is not finite, or absurdly large")
    if isinstance(atoms, Structure):
        thickness = 1 / np.linalg.norm(atoms.lattice.inv_matrix, axis=0)
        if not ((thickness > _MIN_THICKNESS) & (thickness < _MAX_LENGTH)).all():
            raise Unreadable("its cell is flat, or absurdly large")
    return atoms
