"""Finds a space group. spglib decides; two short cuts spare it the large cells that take it cubic time."""

import math
import warnings

import numpy as np
import spglib
from pymatgen.core import Structure

from assay_core.file_text import Unreadable
from assay_core.structures.geometry import Indices, lattice_of, neighbours
from assay_core.structures.reading import Atoms
from bench_server.grading.verifiers.structures import matching

MAX_PLAIN_SITES = 500


def space_group(atoms: Atoms, symprec: float, angle_tolerance: float) -> int:
    lattice = lattice_of(atoms)
    kinds = np.zeros(len(atoms), dtype=np.intp)
    for kind, sites in enumerate(matching.sites_by_kind(atoms).values()):
        kinds[sites] = kind
    if len(atoms) > MAX_PLAIN_SITES:
        # Twice as lenient as spglib, so that this misses no operation that spglib would find.
        angle = 2 * max(angle_tolerance, 5)
        lenient = matching.Tolerances(
            2 * symprec / min(lattice.abc) + 0.01, angle, 2 * symprec / matching.spacing(atoms)
        )
        if not matching.fits_itself(atoms, lenient):
            return 1
        kinds = _by_surroundings(atoms, kinds, symprec, max(angle_tolerance, 5))
    cell = (lattice.matrix, atoms.frac_coords, kinds.tolist())
    try:
        with warnings.catch_warnings(action="ignore"):
            found = spglib.get_symmetry_dataset(cell, symprec=symprec, angle_tolerance=angle_tolerance)
    except spglib.SpglibError:
        found = None
    if found is None:
        raise Unreadable("its symmetry cannot be determined; its atoms may overlap")
    return int(found.number)


def _by_surroundings(structure: Structure, kinds: Indices, symprec: float, angle: float) -> Indices:
    """Tells apart atoms whose neighbours differ. spglib starts from the rarest kind, which is then at a defect."""
    reach = 2 * matching.spacing(structure)
    everything = np.ones(len(structure))
    near = neighbours(structure, reach, everything, everything)
    edges = np.append(np.sort(near.distance), reach)
    # A shell ends at a gap that no operation within the tolerances can carry a neighbour across.
    ends = edges[:-1][np.diff(edges) > 2 * symprec + edges[:-1] * math.radians(angle)]
    counts = np.zeros((len(structure), len(ends) + 1, kinds.max() + 1), dtype=np.intp)
    np.add.at(counts, (near.centre, np.searchsorted(ends, near.distance), kinds[near.neighbour]), 1)
    surroundings = np.column_stack([kinds, counts[:, :-1].reshape(len(structure), -1)])
    return np.unique(surroundings, axis=0, return_inverse=True)[1].ravel()
