"""Measures a structure: neighbours through every periodic image, angles and layers."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pymatgen.core import Lattice, Structure
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from assay_core.file_text import Unreadable
from assay_core.structures.reading import Atoms

MAX_PAIRS = 10_000_000
# Å. Distances that differ by less are equal: the rest is rounding in the change to Cartesian coordinates.
EPSILON = 1e-8

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class Neighbours(NamedTuple):
    """One row for each ordered pair of a centre and an image of a neighbour, sorted by centre."""

    centre: Indices
    neighbour: Indices
    vector: Floats
    distance: Floats


def lattice_of(atoms: Atoms) -> Lattice:
    if not isinstance(atoms, Structure):
        raise Unreadable("it is a molecule, with no periodic cell")
    return atoms.lattice


def shares(atoms: Atoms, element: str | None = None) -> Floats:
    """How much of each site the element fills; without one, how full each site is."""
    return np.array([sum(n for kind, n in site.species.items() if element in (None, kind.symbol)) for site in atoms])


def _points(atoms: Atoms, reach: float) -> tuple[Floats, Indices]:
    if not isinstance(atoms, Structure):
        return atoms.cart_coords, np.arange(len(atoms))
    return with_images(atoms.lattice, atoms.frac_coords, reach)


def with_images(lattice: Lattice, fractions: Floats, reach: float) -> tuple[Floats, Indices]:
    """The sites, then their images within `reach` of the cell; and the site that each point stands for."""
    owners = np.arange(len(fractions))
    points = np.where(lattice.pbc, fractions % 1, fractions)
    margins = (reach + EPSILON) * np.linalg.norm(lattice.inv_matrix, axis=0)
    for axis in np.flatnonzero(lattice.pbc):
        steps = math.ceil(margins[axis])
        if len(points) * (2 * steps + 1) > MAX_PAIRS:
            raise Unreadable("its atoms are packed too densely to search for neighbours")
        shifts = np.array([0, *range(-steps, 0), *range(1, steps + 1)])
        shift, kept = np.nonzero(np.abs(points[:, axis] + shifts[:, None] - 0.5) <= 0.5 + margins[axis])
        points, owners = points[kept], owners[kept]
        points[:, axis] += shifts[shift]
    return points @ lattice.matrix, owners


def neighbours(atoms: Atoms, reach: float, centres: Floats, others: Floats) -> Neighbours:
    """Pairs no further apart than `reach`, from sites with a share in `centres` to sites with one in `others`."""
    points, owners = _points(atoms, reach)
    sources, targets = np.flatnonzero(centres), np.flatnonzero(others[owners])
    source_tree, target_tree = KDTree(points[sources]), KDTree(points[targets])
    if source_tree.count_neighbors(target_tree, reach) > MAX_PAIRS:
        raise Unreadable("its atoms are packed too densely to search for neighbours")
    pairs = source_tree.sparse_distance_matrix(target_tree, reach, output_type="ndarray")
    pairs = pairs[sources[pairs["i"]] != targets[pairs["j"]]]
    pairs = pairs[np.argsort(pairs["i"], kind="stable")]
    source, target = sources[pairs["i"]], targets[pairs["j"]]
    return Neighbours(source, owners[target], points[target] - points[source], pairs["v"])


def bonds(atoms: Atoms, first: str, second: str, cutoff: float) -> tuple[Floats, Floats]:
    """Lengths strictly below the cutoff, and the number of bonds per cell that each stands for."""
    ends = shares(atoms, first), shares(atoms, second)
    found = neighbours(atoms, cutoff - EPSILON, *ends)
    # A bond between like atoms is found from both of its ends.
    return found.distance, ends[0][found.centre] * ends[1][found.neighbour] / (2 if first == second else 1)


def mean_coordination(atoms: Atoms, element: str, cutoff: float) -> float:
    centres, others = shares(atoms, element), shares(atoms)
    if not centres.any():
        raise Unreadable("it has no atom of the element whose neighbours are counted")
    found = neighbours(atoms, cutoff + EPSILON, centres, others)
    return float(centres[found.centre] @ others[found.neighbour] / centres.sum())


def mean_angle(atoms: Atoms, triplet: tuple[str, str, str], cutoff: float) -> float:
    first, vertices, last = (shares(atoms, element) for element in triplet)
    found = neighbours(atoms, cutoff - EPSILON, vertices, first + last)
    if (found.distance < EPSILON).any():
        raise Unreadable("two of its atoms are at the same position")
    if (np.bincount(found.centre) ** 2).sum() > 10 * MAX_PAIRS:
        raise Unreadable("its atoms are packed too densely to measure angles")
    directions = found.vector / found.distance[:, None]
    total = weight = 0.0
    for rows in np.split(np.arange(len(directions)), np.flatnonzero(np.diff(found.centre)) + 1):
        ends = found.neighbour[rows]
        weights = np.outer(first[ends] * vertices[found.centre[rows]], last[ends])
        np.fill_diagonal(weights, 0)
        arms = directions[rows]
        # Unlike arccos, this stays exact at 180°.
        total += (weights * 2 * np.arctan2(cdist(arms, arms), cdist(arms, -arms))).sum()
        weight += weights.sum()
    if not weight:
        raise Unreadable("it has no such angle within the cutoff")
    return math.degrees(total / weight)


def shortest_distance(atoms: Atoms, reach: float) -> float:
    """Infinite if no pair is within `reach`."""
    points, _ = _points(atoms, reach)
    return float(KDTree(points).query(points[: len(atoms)], k=2, distance_upper_bound=reach)[0][:, 1].min())


def heights(atoms: Atoms, axis: str) -> Floats:
    """Cartesian coordinates along an axis, with a slab or layer that crosses the cell's boundary made whole."""
    column = "xyz".index(axis)
    rises = np.abs(lattice_of(atoms).matrix[:, column])
    values: Floats = atoms.cart_coords[:, column]
    if (rises > 1e-3).sum() != 1 or not atoms.lattice.pbc[rises.argmax()]:
        return values
    period = float(rises.max())
    values = (values + EPSILON) % period
    ordered = np.sort(values)
    gaps = np.diff(ordered, append=ordered[0] + period)
    # The file's own boundary stands unless the vacuum is plainly elsewhere.
    if gaps.max() > 2 * gaps[-1]:
        values[values <= ordered[gaps.argmax()]] += period
    return values


def count_layers(values: Floats, thickness: float) -> int:
    count, floor = 0, -math.inf
    for value in np.sort(values).tolist():
        if value - floor > thickness + EPSILON:
            count, floor = count + 1, value
    return count


def surface_elements(atoms: Atoms, axis: str, side: str, depth: float) -> set[str]:
    values = heights(atoms, axis) * (1 if side == "top" else -1)
    outermost = np.flatnonzero(values >= values.max() - depth - EPSILON)
    return {kind.symbol for index in outermost.tolist() for kind in atoms[index].species}
