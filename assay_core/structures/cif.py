"""Reads a CIF. pymatgen parses it; the cell is filled here, because pymatgen takes quadratic time to do so."""

from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray
from pymatgen.core import Lattice, Structure
from pymatgen.io.cif import CifBlock, CifParser, str2float
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from assay_core.file_text import Unreadable, as_list, excerpt
from assay_core.structures.elements import element_of

MAX_IMAGES = 2_000_000
# Å. Wide enough for 0.333 to stand for 1/3, and far below the distance between split sites.
_SAME_POSITION = 0.02
_ROUNDED_FULL_OCCUPANCY = 1.011
_KEYWORD = regex.compile(
    r"(?im)^[ \t]*+(?:data_|loop_|_(?:cell|atom_site|symmetry|space_group)(?!\w*(?:magn|moment))\S*+)"
)
_CAPITALISED = ("_H-M", "_Hall", "_IT_", "_Int_Tables")


def read_cif(text: str) -> Structure:
    """The first block that has atoms."""
    text = _KEYWORD.sub(lambda keyword: _classic_spelling(keyword[0]), text)
    parser = CifParser.from_str("\n".join(line for line in text.split("\n") if line.strip()))
    data = next((data for data in parser.as_dict().values() if "_atom_site_fract_x" in data), None)
    if data is None:
        raise Unreadable("it has no CIF block with fractional coordinates")
    block = CifBlock(data, [], "")
    if (cell := parser.get_lattice(block)) is None:
        raise Unreadable("it lacks a cell length or angle")
    # A CIF has no Cartesian frame. With a and b in the xy plane, z is a slab's normal even if c is tilted.
    lattice = Lattice.from_parameters(*cell.parameters, vesta=True)
    elements = _elements(data)
    written = as_list(data.get("_atom_site_occupancy", ["1"] * len(elements)))
    occupancies = [1.0 if entry in (".", "?") else str2float(entry) for entry in written]
    listed = np.array([[str2float(entry) for entry in as_list(data[f"_atom_site_fract_{axis}"])] for axis in "xyz"]).T
    positions, sites = _fill_cell(listed, _operations(parser, block), np.array(lattice.abc))
    species = [_mixture([(elements[index], occupancies[index]) for index in site]) for site in sites]
    occupied = [index for index, mixture in enumerate(species) if mixture]
    return Structure(
        lattice, [species[index] for index in occupied], positions[occupied], properties={"occupancies": occupancies}
    )


def _classic_spelling(keyword: str) -> str:
    """CIF ignores the case of names, and its newer dictionaries write `_cell.length_a`. pymatgen knows one spelling."""
    keyword = keyword.lower().replace(".", "_")
    for part in _CAPITALISED:
        keyword = keyword.replace(part.lower(), part)
    return keyword


def _elements(data: dict[str, Any]) -> list[str]:
    elements = []
    for label in as_list(data.get("_atom_site_type_symbol") or data["_atom_site_label"]):
        # Crystallographers label the atoms of water and hydroxyl so.
        element = element_of(regex.sub(r"^(?i:wat|O[wh])", "O", regex.sub("^H[wW]", "H", label)))
        if element is None:
            raise Unreadable(f"{excerpt(label)!r} names no element")
        elements.append(element)
    return elements


def _operations(parser: CifParser, block: CifBlock) -> NDArray[np.float64]:
    operations = parser.get_magsymops(block) if parser.feature_flags["magcif"] else parser.get_symops(block)
    if any("Defaulting to P1" in warning for warning in parser.warnings):
        for key, group in block.data.items():
            if "space_group_name" in key and regex.sub(r"\s", "", str(group)).upper() not in ("P1", "?", ".", ""):
                raise Unreadable(f"it lists no symmetry operations, and its group {excerpt(str(group))!r} is unknown")
    return np.array([operation.affine_matrix[:3] for operation in operations])


def _fill_cell(
    listed: NDArray[np.float64], operations: NDArray[np.float64], lengths: NDArray[np.float64]
) -> tuple[NDArray[np.float64], list[set[int]]]:
    """The distinct positions in the file's order, and for each the listed sites that have an image there."""
    if len(listed) * len(operations) > MAX_IMAGES:
        raise Unreadable(f"its symmetry operations give more than {MAX_IMAGES:,} positions")
    images = (np.einsum("oij,sj->soi", operations[:, :, :3], listed) + operations[:, :, 3]).reshape(-1, 3)
    images = images.round(12) % 1
    # Exact repeats go first, or the number of close pairs would be quadratic in them.
    points, point_of_image = np.unique((images * lengths).round(3) % lengths, axis=0, return_inverse=True)
    close = KDTree(points, boxsize=lengths).query_pairs(_SAME_POSITION, output_type="ndarray")
    graph = coo_array((np.ones(len(close)), tuple(close.T)), shape=(len(points), len(points)))
    groups = connected_components(graph, directed=False)[1][point_of_image.ravel()]
    sites: dict[int, set[int]] = {}
    for image, group in enumerate(groups.tolist()):
        sites.setdefault(group, set()).add(image // len(operations))
    return images[np.sort(np.unique(groups, return_index=True)[1])], list(sites.values())


def _mixture(shares: list[tuple[str, float]]) -> dict[str, float]:
    mixture: dict[str, float] = {}
    for element, occupancy in shares:
        if not occupancy >= 0:
            raise Unreadable(f"a site of {element} has the occupancy {occupancy:g}")
        mixture[element] = mixture.get(element, 0) + occupancy
    if (total := sum(mixture.values())) > _ROUNDED_FULL_OCCUPANCY:
        raise Unreadable(f"atoms overlap: the occupancies at one position of {'/'.join(mixture)} sum to {total:g}")
    return {element: share / max(total, 1) for element, share in mixture.items() if share}
