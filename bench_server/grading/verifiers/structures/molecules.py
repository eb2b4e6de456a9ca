"""Splits a crystal into molecules, along bonds that may cross the cell's boundary."""

from collections import Counter
from itertools import combinations

import numpy as np
from pymatgen.core import Composition
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from assay_core.structures.bonds import BondGraph

# Degrees, by the number of neighbours.
_MIN_ANGLE_SUM = {3: 300, 4: 250}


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
