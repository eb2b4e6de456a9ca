"""Finds the lowest mixture at each composition by linear programming."""

import csv
import json
import re
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

ELEMENTS = ("Ni", "Al", "Ti")


def atoms(contents: str) -> list[int]:
    counts = dict(re.findall(r"([A-Z][a-z]?)(\d+)", contents))
    return [int(counts.get(element, 0)) for element in ELEMENTS]


table = csv.DictReader(Path("inputs/calculations.csv").read_text().splitlines())
rows = [row for row in table if row["scf_converged"] == "yes"]
cells = np.array([atoms(row["cell_contents"]) for row in rows])
fractions = cells / cells.sum(axis=1, keepdims=True)
energies = np.array([float(row["total_energy_eV"]) for row in rows]) / cells.sum(axis=1)
formation = energies - fractions @ [energies[column == 1].min() for column in fractions.T]

mixtures = [linprog(formation, A_eq=fractions.T, b_eq=composition) for composition in fractions]
above_hull = formation - [mixture.fun for mixture in mixtures]
stable = above_hull < 1e-6
order = (cells > 0).sum(axis=1)
target = min(np.flatnonzero(np.ptp(cells, axis=1) == 0), key=lambda index: formation[index])
nearest = min(np.flatnonzero((order == 3) & ~stable), key=lambda index: above_hull[index])

result = {
    "stable_compounds": int((stable & (order > 1)).sum()),
    "nialti_formation_eV_per_atom": formation[target],
    "nialti_above_hull_meV_per_atom": 1000 * above_hull[target],
    "nialti_largest_product_fraction": mixtures[target].x.max(),
    "nearest_metastable_ternary": rows[nearest]["id"],
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(f"NiAlTi lies {1000 * above_hull[target]:.1f} meV/atom above the hull.")
print(f"The metastable ternary nearest to the hull is {rows[nearest]['id']}.")
