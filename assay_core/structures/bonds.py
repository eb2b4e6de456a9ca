"""Finds bonds from covalent radii, across the cell's boundary too."""

from typing import NamedTuple

import numpy as np
from pymatgen.core.molecule_structure_comparator import CovalentRadius

from assay_core.file_text import Unreadable
from assay_core.structures.geometry import EPSILON, Neighbours, neighbours
from assay_core.structures.reading import Atoms

# The longest bond, as a multiple of the sum of covalent radii, with no metal, one or two. These are molcrys-kit's.
_STRETCH = np.array([1.25, 1.15, 0.5])


class BondGraph(NamedTuple):
    symbols: list[str]
    bonds: Neighbours


def bond_graph(atoms: Atoms, metallic: bool = False) -> BondGraph:
    """A shared site counts as the element that fills most of it.

    `metallic` adds the bonds of metals and alloys: those between metal atoms, unless both are bonded to a non-metal.
    """
    elements = [max(site.species.items(), key=lambda share: share[1])[0] for site in atoms]
    symbols = [element.symbol for element in elements]
    if unknown := set(symbols) - CovalentRadius.radius.keys():
        raise Unreadable(f"no covalent radius is known for {min(unknown)}")
    radii = np.array([CovalentRadius.radius[symbol] for symbol in symbols])
    metals = np.array([element.is_metal for element in elements], dtype=int)
    reach = _STRETCH[0] * (radii.max() + (radii if metallic else radii[metals == 0]).max(initial=0))
    everything = np.ones(len(atoms))
    near = neighbours(atoms, reach, everything, everything)
    if (near.distance < EPSILON).any():
        raise Unreadable("two of its atoms are at the same position")
    sums, metal_ends = radii[near.centre] + radii[near.neighbour], metals[near.centre] + metals[near.neighbour]
    bonded = near.distance < sums * _STRETCH[metal_ends]
    if metallic:
        ions = np.isin(np.arange(len(atoms)), near.centre[bonded & (metal_ends == 1)])
        bonded |= (metal_ends == 2) & ~(ions[near.centre] & ions[near.neighbour]) & (near.distance < sums * _STRETCH[1])
    return BondGraph(symbols, Neighbours(*(column[bonded] for column in near)))
