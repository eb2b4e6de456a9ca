"""The process in which `structures.py` has a file read and laid out for drawing."""

import math
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import numpy as np
import yaml
from pymatgen.core import Composition, Molecule, Structure
from pymatgen.core.molecule_structure_comparator import CovalentRadius
from scipy.spatial import KDTree

from assay_core import workers
from assay_core.file_text import Unreadable, decode
from assay_core.structures.bonds import bond_graph
from assay_core.structures.geometry import Floats, Indices, with_images
from assay_core.structures.reading import Atoms, parse_structure
from control_plane.records.structures import CellView, ElementView, StructureView, Vector

MEMORY_LIMIT_BYTES = 2 * 2**30
MAX_ATOMS_DRAWN = 12_000
MAX_BONDS_DRAWN = 20_000
# Å. An atom so near to a face of the cell is on it.
_ON_FACE = 0.02
# Å. Closer sites are alternative places for one atom.
_SHORTEST_BOND = 0.6


def describe(atoms: Atoms) -> StructureView:
    composition, notes = atoms.composition.element_composition, []
    drawn, points, sites = atoms, *_points(atoms)
    if len(atoms) > MAX_ATOMS_DRAWN:
        points = points[: len(atoms)]
        kept = np.argsort(np.linalg.norm(points - points.mean(axis=0), axis=1))[:MAX_ATOMS_DRAWN]
        drawn = Molecule([atoms[site].species for site in kept.tolist()], points[kept], charge_spin_check=False)
        points, sites = _points(drawn)
        notes.append(f"Only the {MAX_ATOMS_DRAWN:,} sites nearest the centre are drawn, of {len(atoms):,}.")
    elif len(points) > MAX_ATOMS_DRAWN:
        points, sites = points[: len(atoms)], sites[: len(atoms)]
        notes.append("Atoms on the faces of the cell are drawn only once.")
    try:
        bonds, half_bonds = _bonds(drawn, points, sites)
    except Unreadable as error:
        bonds, half_bonds = [], []
        notes.append(f"No bonds are drawn: {error}.")
    if partial := sum(not site.is_ordered for site in atoms):
        notes.append(f"Partly occupied or shared sites, drawn in sectors: {partial:,} of {len(atoms):,}.")
    fillings: dict[tuple[tuple[str, float], ...], int] = {}
    filling = [fillings.setdefault(tuple(site.species.get_el_amt_dict().items()), len(fillings)) for site in drawn]
    periodic = isinstance(atoms, Structure)
    return StructureView(
        formula=_formula(composition),
        reduced_formula=_formula(composition / _formula_units(composition) if periodic else composition),
        atom_count=round(composition.num_atoms, 3),
        site_count=len(atoms),
        cell=_cell(atoms) if periodic else None,
        elements=[_element(element.symbol, composition[element]) for element in sorted(composition)],
        occupancies=[dict(shares) for shares in fillings],
        atoms=[(x, y, z, filling[site]) for (x, y, z), site in zip(points.round(3).tolist(), sites, strict=True)],
        bonds=bonds,
        half_bonds=half_bonds,
        notes=notes,
    )


def _points(atoms: Atoms) -> tuple[Floats, Indices]:
    if isinstance(atoms, Structure):
        return with_images(atoms.lattice, atoms.frac_coords, _ON_FACE)
    return atoms.cart_coords, np.arange(len(atoms))


def _bonds(atoms: Atoms, points: Floats, sites: Indices) -> tuple[list[tuple[int, int]], list[tuple[int, Vector]]]:
    """The bonds between drawn atoms, and halves of those that no pair of drawn atoms shows."""
    found = bond_graph(atoms, metallic=True).bonds
    real = found.distance > _SHORTEST_BOND
    centres, vectors = found.centre[real], found.vector[real]
    if len(centres) > 2 * MAX_BONDS_DRAWN:
        raise Unreadable(f"it has more than {MAX_BONDS_DRAWN:,}")
    first_row = np.searchsorted(centres, np.arange(len(atoms) + 1))
    rows = np.concatenate([np.arange(first_row[site], first_row[site + 1]) for site in sites])
    starts = np.repeat(np.arange(len(sites)), np.diff(first_row)[sites])
    ends = KDTree(points).query(points[starts] + vectors[rows], distance_upper_bound=1e-4)[1]
    whole = ends < len(points)
    halves = ~np.isin(rows, rows[whole])
    middles = (points[starts] + vectors[rows] / 2)[halves].round(3)
    return (
        [(start, end) for start, end in zip(starts[whole].tolist(), ends[whole].tolist(), strict=True) if start < end],
        list(zip(starts[halves].tolist(), middles.tolist(), strict=True)),
    )


def _formula_units(composition: Composition) -> int:
    amounts = [round(amount, 3) for amount in composition.values()]
    return max(1, math.gcd(*map(int, amounts))) if all(amount.is_integer() for amount in amounts) else 1


def _formula(composition: Composition) -> str:
    """By electronegativity, but with carbon and hydrogen first in an organic compound."""
    symbols = [element.symbol for element in sorted(composition)]
    if {"C", "H"} <= {*symbols} and not any(element.is_metal for element in composition):
        symbols.sort(key=lambda symbol: (symbol != "C", symbol != "H", symbol))
    amounts = [f"{composition[symbol]:.3f}".rstrip("0").rstrip(".") for symbol in symbols]
    return "".join(symbol + ("" if amount == "1" else amount) for symbol, amount in zip(symbols, amounts, strict=True))


def _cell(structure: Structure) -> CellView:
    lattice = structure.lattice
    return CellView(vectors=lattice.matrix.tolist(), lengths=lattice.abc, angles=lattice.angles, volume=lattice.volume)


def _element(symbol: str, amount: float) -> ElementView:
    # pymatgen has neither a colour nor a radius for the heaviest elements.
    colour = "#" + bytes(_colours().get(symbol, [160, 160, 160])).hex()
    radius = CovalentRadius.radius.get(symbol, 1.7)
    return ElementView(symbol=symbol, amount=round(amount, 3), colour=colour, radius=radius)


@cache
def _colours() -> dict[str, list[int]]:
    return dict(yaml.safe_load((files("pymatgen.core") / "ElementColorSchemes.yaml").read_text())["Jmol"])


def _reply(name: str, content: bytes) -> Iterator[StructureView | str]:
    try:
        yield describe(parse_structure(name, decode(content)))
    except Unreadable as error:
        yield str(error)
    except MemoryError:
        yield f"reading it needs more than {MEMORY_LIMIT_BYTES // 2**30} GiB of memory"


if __name__ == "__main__":
    workers.serve(_reply, MEMORY_LIMIT_BYTES)
