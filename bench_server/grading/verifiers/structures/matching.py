"""Decides whether two structures are the same one."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
from pymatgen.core import Composition, Lattice, Structure
from scipy.sparse import coo_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

from assay_core.file_text import Unreadable
from assay_core.structures.geometry import EPSILON, MAX_PAIRS, Floats, with_images
from assay_core.structures.reading import Atoms

# StructureMatcher takes quadratic memory and cubic time, or worse.
MAX_MATCHER_SITES = 200
_NEAREST = 64


class Tolerances(NamedTuple):
    # A fraction of each cell length.
    length: float
    angle: float
    # In units of the mean spacing between atoms.
    site: float
    # Whether the volumes are made equal first.
    scale: bool = False


_ROUNDING = Tolerances(length=0.01, angle=0.5, site=0.03)


def same_contents(one: Atoms, other: Atoms) -> bool:
    return len(one) == len(other) and one.composition == other.composition


def same_cell(one: Structure, other: Structure) -> bool:
    return np.allclose(one.lattice.parameters, other.lattice.parameters, rtol=1e-3, atol=0)


def same_arrangement(one: Atoms, other: Atoms) -> bool:
    """Whether the two differ by no more than the order of atoms, a shift, a rotation or rounding."""
    if type(one) is not type(other) or not same_contents(one, other):
        return False
    if isinstance(one, Structure):
        return fits(one, other, _ROUNDING)
    return np.allclose(_shape(one), _shape(other), rtol=0, atol=0.01)


def fits(one: Structure, other: Structure, within: Tolerances) -> bool:
    """Whether some choice of cell and origin lays each atom of one on a like atom of the other."""
    if len(one) <= MAX_MATCHER_SITES:
        from pymatgen.core.structure_matcher import StructureMatcher

        matcher = StructureMatcher(within.length, within.site, within.angle, primitive_cell=False, scale=within.scale)
        return bool(matcher.fit(one, other))
    return _search(one, other, within)


def fits_itself(structure: Structure, within: Tolerances) -> bool:
    """Whether it has any symmetry but the identity."""
    return _search(structure, structure, within, must_move=True)


def _search(one: Structure, other: Structure, within: Tolerances, must_move: bool = False) -> bool:
    kinds, other_kinds = sites_by_kind(one), sites_by_kind(other)
    if _census(kinds) != _census(other_kinds):
        return False
    cell = other.lattice.get_lll_reduced_lattice()
    reach = within.site * spacing(other) + EPSILON
    fixed = cell.get_fractional_coords(other.cart_coords)
    rarest_first = sorted(kinds, key=lambda kind: len(kinds[kind]))
    targets = [_Sites(cell, fixed[other_kinds[kind]], reach) for kind in rarest_first]
    anchor = kinds[rarest_first[0]][0]
    for moved in _settings(one, other, cell, within):
        # No shift comes first, since the anchor may be the very atom that was moved.
        shifts = np.vstack([np.zeros(3), targets[0].points - moved[anchor]])
        if must_move and np.allclose(moved, fixed):
            shifts = shifts[~np.isclose(shifts, 0).all(axis=1)]
        if _any_shift_fits(shifts, [_Sites(cell, moved[kinds[kind]], reach) for kind in rarest_first], targets):
            return True
    return False


def largest_displacement(one: Structure, other: Structure) -> float:
    """Between like atoms taken in the files' order, in mean spacings. Writers group the elements as they please."""
    kinds, other_kinds = sites_by_kind(one), sites_by_kind(other)
    if _census(kinds) != _census(other_kinds):
        return np.inf
    steps = np.concatenate([one.frac_coords[kinds[kind]] - other.frac_coords[other_kinds[kind]] for kind in kinds])
    # In a reduced cell, the nearest image is in an adjacent one.
    cell = other.lattice.get_lll_reduced_lattice()
    steps = cell.get_fractional_coords(steps @ other.lattice.matrix)
    steps -= steps.round()
    lengths = [np.linalg.norm((steps + image) @ cell.matrix, axis=1) for image in product((-1, 0, 1), repeat=3)]
    return round(float(np.min(lengths, axis=0).max()) / spacing(other), 9)


def spacing(structure: Structure) -> float:
    return float((structure.volume / len(structure)) ** (1 / 3))


def sites_by_kind(atoms: Atoms) -> dict[Composition, list[int]]:
    sites = defaultdict(list)
    for index, site in enumerate(atoms):
        sites[site.species].append(index)
    return sites


def _census(kinds: dict[Composition, list[int]]) -> dict[Composition, int]:
    return {kind: len(sites) for kind, sites in kinds.items()}


def _shape(molecule: Atoms) -> Floats:
    """Sorted distances, by element: to the centre, and to near atoms, which in a small molecule are all of them."""
    centred = molecule.cart_coords - molecule.cart_coords.mean(axis=0)
    symbols = np.array([min(kind.symbol for kind in site.species) for site in molecule])
    groups = [centred[symbols == symbol] for symbol in np.unique(symbols)]
    radii = [np.linalg.norm(group, axis=1) for group in groups]
    near = [KDTree(b).query(a, k=min(len(b), _NEAREST))[0] for a, b in combinations_with_replacement(groups, 2)]
    return np.concatenate([np.sort(distances.ravel()) for distances in radii + near])


def _settings(one: Structure, other: Structure, cell: Lattice, within: Tolerances) -> Iterator[Floats]:
    """The fractional coordinates of `one` in each of its cells that is shaped like `cell`, a cell of `other`."""
    if same_cell(one, other):
        yield cell.get_fractional_coords(one.frac_coords @ other.lattice.matrix)
    stretch = (other.volume / one.volume) ** (1 / 3) if within.scale else 1
    lattice = Lattice(one.lattice.matrix * stretch)
    for aligned, _, multiples in lattice.find_all_mappings(cell, within.length, within.angle, True):
        if round(abs(np.linalg.det(multiples))) == 1:
            yield aligned.get_fractional_coords(one.cart_coords * stretch)


class _Sites:
    """Atoms of one kind, by fractional coordinates. A point within `reach` of one may be paired with it."""

    def __init__(self, cell: Lattice, points: Floats, reach: float) -> None:
        self.points, self.reach = points, reach
        self._cell, self._far = cell, 3 * reach
        images, self._owners = with_images(cell, points, self._far)
        self._tree = KDTree(images)

    def clearance(self, points: Floats) -> Floats:
        """The distance from each point to the nearest atom, up to a few times the reach."""
        distances: Floats = self._tree.query(points % 1 @ self._cell.matrix, distance_upper_bound=self._far)[0]
        return np.minimum(distances, self._far)

    def pair_off(self, points: Floats) -> bool:
        """Whether every point can have an atom to itself."""
        tree = KDTree(points % 1 @ self._cell.matrix)
        if tree.count_neighbors(self._tree, self.reach) > MAX_PAIRS:
            raise Unreadable("its atoms are packed too densely to compare")
        pairs = tree.sparse_distance_matrix(self._tree, self.reach, output_type="ndarray")
        graph = coo_array((np.ones(len(pairs)), (pairs["i"], self._owners[pairs["j"]])), shape=(len(points),) * 2)
        return bool((maximum_bipartite_matching(graph.tocsr()) >= 0).all())


def _any_shift_fits(shifts: Floats, moving: list[_Sites], fixed: list[_Sites]) -> bool:
    """The places where one shift fails are tried against all other shifts at once.

    So a single defect rules out the thousands of shifts that fit the rest of a supercell.
    """
    while len(shifts):
        shift, shifts = shifts[0], shifts[1:]
        for mine, theirs in zip(moving, fixed, strict=True):
            strays = mine.points[theirs.clearance(mine.points + shift) > mine.reach]
            holes = theirs.points[mine.clearance(theirs.points - shift) > mine.reach] - shift
            if not len(strays) and not len(holes) and theirs.pair_off(mine.points + shift):
                continue
            # If no atom moves further than the reach, no point's clearance changes by more.
            for place in (*_few(strays), *_few(holes)):
                shifts = shifts[abs(theirs.clearance(place + shifts) - mine.clearance(place)) <= mine.reach]
                there = place + shift
                shifts = shifts[abs(mine.clearance(there - shifts) - theirs.clearance(there)) <= mine.reach]
            break
        else:
            return True
    return False


def _few(points: Floats) -> Floats:
    return points[:: len(points) // 16 + 1]
