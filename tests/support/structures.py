"""Writes structure files without pymatgen, so that what reads them is tested against something else."""

import itertools

FCC = [(0, 0, 0), (0, 0.5, 0.5), (0.5, 0, 0.5), (0.5, 0.5, 0)]


def poscar(vectors, **positions):
    rows = [["title"], [1], *vectors, positions, map(len, positions.values()), ["Direct"]]
    return "\n".join(" ".join(map(str, row)) for row in itertools.chain(rows, *positions.values())) + "\n"


def cif(sites, cell=(4, 4, 4, 90, 90, 90), group="P 1"):
    keys = ["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"]
    lines = ["data_test", *(f"_cell_{key} {value}" for key, value in zip(keys, cell, strict=True))]
    lines += [f"_symmetry_space_group_name_H-M '{group}'", "loop_", "_atom_site_label"]
    lines += [f"_atom_site_{key}" for key in ("type_symbol", "fract_x", "fract_y", "fract_z", "occupancy")]
    return "\n".join(lines + [f"s{index} {site}" for index, site in enumerate(sites)]) + "\n"


def box(a, c=None):
    return [(a, 0, 0), (0, a, 0), (0, 0, c or a)]


def cartesian_cif(atoms, lengths):
    """`atoms` are (element, x, y, z) in Å, and are wrapped into a rectangular cell."""
    sites = [
        f"{kind} {' '.join(f'{x / n % 1:.8f}' for x, n in zip(at, lengths, strict=True))} 1" for kind, *at in atoms
    ]
    return cif(sites, (*lengths, 90, 90, 90))


def fcc(cells, element="Cu", a=3.6):
    """The atoms of a cube of cells × cells × cells."""
    corners = itertools.product(range(cells), repeat=3)
    return [(element, (i + x) * a, (j + y) * a, (k + z) * a) for i, j, k in corners for x, y, z in FCC]


def shifted(atoms, dx=0, dy=0, dz=0):
    return [(kind, x + dx, y + dy, z + dz) for kind, x, y, z in atoms]
