"""Groups the crystals by laying one on another, which needs no primitive cell."""

import json
import re
from itertools import combinations, permutations, product
from pathlib import Path
from types import SimpleNamespace

import numpy as np

SITE_TOLERANCE = 0.1
STRAIN_TOLERANCE = 0.01


def reduced(cell):
    """Shortens the vectors, so that rounding fractional coordinates finds a close image."""
    for _, (i, j) in product(range(10), permutations(range(3), 2)):
        cell[i] -= round(cell[i] @ cell[j] / (cell[j] @ cell[j])) * cell[j]
    return cell


def read(lines):
    while lines:
        count, comment = int(lines[0]), lines[1]
        atoms, lines = np.array([line.split() for line in lines[2 : count + 2]]), lines[count + 2 :]
        cell = reduced(np.array(re.search(r'Lattice="(.*?)"', comment)[1].split(), float).reshape(3, 3))
        yield SimpleNamespace(
            id=int(re.search(r"id=(\d+)", comment)[1]),
            energy=float(re.search(r"energy=(\S+)", comment)[1]) / count,
            volume=abs(np.linalg.det(cell)) / count,
            cell=cell,
            species=atoms[:, 0],
            sites=atoms[:, 1:].astype(float),
        )


def lands_on(crystal, species, points):
    offsets = (points[:, None] - crystal.sites) @ np.linalg.inv(crystal.cell)
    distances = np.linalg.norm((offsets - offsets.round()) @ crystal.cell, axis=2)
    return ((distances < SITE_TOLERANCE) & (species[:, None] == crystal.species)).any(axis=1).all()


def same(one, other):
    """Looks for translations of `other` that form the cell of `one`, and then for an origin where the atoms agree."""
    if abs(one.volume / other.volume - 1) > 3 * STRAIN_TOLERANCE:
        return False
    anchors = other.sites[other.species == one.species[0]]
    steps = [step for step in anchors - anchors[0] if lands_on(other, other.species, other.sites + step)]
    lengths = np.linalg.norm(one.cell, axis=1)
    reach = np.ceil(lengths.max() * np.linalg.norm(np.linalg.inv(other.cell), axis=0)).astype(int) + 1
    steps = (np.array(steps) @ np.linalg.inv(other.cell)) % 1
    images = np.array(list(product(*(range(-n, n + 1) for n in reach))))
    vectors = (steps[:, None] + images).reshape(-1, 3) @ other.cell
    choices = [vectors[abs(np.linalg.norm(vectors, axis=1) / length - 1) < STRAIN_TOLERANCE] for length in lengths]
    cells = np.array(list(product(*choices))).reshape(-1, 3, 3)
    strains = np.linalg.svd(np.linalg.inv(one.cell) @ cells, compute_uv=False) - 1
    fractions = (one.sites - one.sites[0]) @ np.linalg.inv(one.cell)
    return any(
        lands_on(other, one.species, anchor + fractions @ cell)
        for cell in cells[abs(strains).max(axis=1) < STRAIN_TOLERANCE]
        for anchor in anchors
    )


crystals = sorted(read(Path("inputs/candidates.extxyz").read_text().splitlines()), key=lambda crystal: crystal.id)
labels = {crystal.id: crystal.id for crystal in crystals}
for first, second in combinations(crystals, 2):
    unassigned = labels[first.id] == first.id and labels[second.id] == second.id
    if unassigned and same(*sorted((first, second), key=lambda crystal: len(crystal.sites))):
        labels[second.id] = first.id

best = {}
for crystal in sorted(crystals, key=lambda crystal: crystal.energy):
    best.setdefault(labels[crystal.id], crystal)
ranked = list(best.values())
result = {
    "distinct_count": len(ranked),
    "labels": list(labels.values()),
    "keep": [crystal.id for crystal in ranked],
    "gap_meV_atom": 1000 * (ranked[1].energy - ranked[0].energy),
}
Path("result.json").write_text(json.dumps(result))
print(json.dumps(result))
