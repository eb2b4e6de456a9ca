"""Splits a crystal into molecules, along bonds that may cross the cell's boundary."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
from pymatgen.core import Composition
from pymatgen.core.molecule_structure_comparator import CovalentRadius
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bench_server.grading.verifiers.base import Unreadable
from bench_server.grading.verifiers.structures.geometry import EPSILON, Neighbours, neighbours
from bench_server.grading.verifiers.structures.reading import Atoms

# The longest bond, as a multiple of the sum of covalent radii, with no metal, one or two. These are molcrys-kit's.
_STRETCH = np.array([1.25, 1.15, 0.5])
# Degrees, by the number of neighbours.
_MIN_ANGLE_SUM = {3: 300, 4: 250}


class BondGraph(NamedTuple):
    symbols: list[str]
    bonds: Neighbours


def bond_graph(atoms: Atoms) -> BondGraph:
    """A shared site counts as the element that fills most of it."""
    elements = [max(site.species.items(), key=lambda share: share[1])[0] for site in atoms]
    symbols = [element.symbol for element in elements]
    if unknown := set(symbols) - CovalentRadius.radius.keys():
        raise Unreadable(f"no covalent radius is known for {min(unknown)}")
    radii = np.array([CovalentRadius.radius[symbol] for symbol in symbols])
    metals = np.array([element.is_metal for element in elements], dtype=int)
    reach = _STRETCH[0] * (radii.max() + radii[metals == 0].max(initial=0))
    everything = np.ones(len(atoms))
    near = neighbours(atoms, reach, everything, everything)
    if (near.distance < EPSILON).any():
        raise Unreadable("two of its atoms are at the same position")
    limits = (radii[near.centre] + radii[near.neighbour]) * _STRETCH[metals[near.centre] + metals[near.neighbour]]
    return BondGraph(symbols, Neighbours(*(column[near.distance < limits] for column in near)))


def molecules(graph: BondGraph) -> Counter[Composition]:
    """How many molecules of each formula the cell holds."""
    symbols, bonds = graph
    links = coo_array((np.ones(len(bonds.centre)), (bonds.centre, bonds.neighbour)), shape=(len(symbols),) * 2)
    count, labels = connected_components(links, directed=False)
    members: list[Counter[str]] = [Counter() for _ in range(count)]
    for symbol, label in zip(symbols, labels.tolist(), strict=True):
        members[label][symbol] += 1
    return Counter(map(Composition, members))


def misplaced_hydrogen(graph: BondGraph) -> str | None:
    """What is wrong with the first atom whose hydrogens cannot be right."""
    symbols, bonds = graph
    starts = np.searchsorted(bonds.centre, np.arange(len(symbols) + 1))
    for site, symbol in enumerate(symbols):
        rows = slice(starts[site], starts[site + 1])
        around = [symbols[neighbour] for neighbour in bonds.neighbour[rows]]
        if symbol == "H" or "H" not in around:
            continue
        if len(around) < 2:
            return f"atom {site + 1} ({symbol}) is bonded to one hydrogen and nothing else"
        if symbol == "C" and len(around) in _MIN_ANGLE_SUM:
            arms = bonds.vector[rows] / bonds.distance[rows, None]
            total = np.degrees(np.arccos(np.clip([a @ b for a, b in combinations(arms, 2)], -1, 1))).sum()
            if round(total, 6) < _MIN_ANGLE_SUM[len(around)]:
                return f"the angles between the {len(around)} bonds of atom {site + 1} (C) sum to only {total:.0f}°"
    return None
