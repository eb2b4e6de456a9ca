from itertools import product
from pathlib import Path

import numpy as np

PLANES, REPEATS, VACUUM = 4, 3, 15.0

lines = Path("inputs/RuO2.vasp").read_text().splitlines()
bulk = float(lines[1]) * np.loadtxt(lines[2:5])
elements = np.repeat(lines[5].split(), [int(count) for count in lines[6].split()])
basis = np.loadtxt(lines[8:])

# The third edge spans two spacings of the Ru planes for each [110].
edges = np.array([[0, 0, REPEATS], [1, -1, 0], [PLANES / 2, PLANES / 2, 0]])
lengths = np.linalg.norm(edges @ bulk, axis=1)
shifts = np.array(list(product(range(-PLANES, PLANES + 1), repeat=3)))
sites = {}
for element in lines[5].split():
    fractions = (basis[elements == element, None] + shifts).reshape(-1, 3) @ np.linalg.inv(edges)
    # A cut midway between Ru planes leaves neutral O-Ru2O2-O trilayers, with bridging O on both faces.
    fractions = (fractions + np.array([0, 0, 0.5 / PLANES])).round(8)
    sites[element] = fractions[((fractions >= 0) & (fractions < 1)).all(axis=1)] * lengths

positions = np.vstack(list(sites.values()))
positions[:, 2] += VACUUM / 2 - positions[:, 2].min()
lengths[2] = np.ptp(positions[:, 2]) + VACUUM
with Path("slab.vasp").open("w") as poscar:
    print("RuO2(110)\n1.0", file=poscar)
    np.savetxt(poscar, np.diag(lengths), fmt="%.8f")
    print(" ".join(sites), " ".join(str(len(group)) for group in sites.values()), "Cartesian", sep="\n", file=poscar)
    np.savetxt(poscar, positions, fmt="%.8f")
print(f"slab.vasp holds {len(positions)} atoms in a cell of {' x '.join(f'{edge:.3f}' for edge in lengths)} A.")
