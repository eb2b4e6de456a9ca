import json
from itertools import product
from pathlib import Path

import numpy as np

VALENCE = {"Ga": 13, "As": 5}
CHARGE = 1

lines = Path("inputs/GaAs.vasp").read_text().splitlines()
primitive = float(lines[1]) * np.loadtxt(lines[2:5])
# The input is the primitive cell of an fcc lattice, a quarter of the cubic cell.
to_supercell = 2 * (1 - 2 * np.eye(3))
cell = to_supercell @ primitive
shifts = np.array(list(product(range(4), repeat=3)))
sites = {
    element: np.unique(((position + shifts) @ np.linalg.inv(to_supercell)).round(8) % 1, axis=0)
    for element, position in zip(lines[5].split(), np.loadtxt(lines[8:]), strict=True)
}
sites["As"] = sites["As"][1:]

with Path("vacancy.vasp").open("w") as poscar:
    print("GaAs with an As vacancy\n1.0", file=poscar)
    np.savetxt(poscar, cell, fmt="%.8f")
    print(" ".join(sites), " ".join(str(len(group)) for group in sites.values()), "Direct", sep="\n", file=poscar)
    np.savetxt(poscar, np.vstack(list(sites.values())), fmt="%.8f")

result = {
    "vacancies_per_cm3": 1e24 / abs(np.linalg.det(cell)),
    "nelect": sum(VALENCE[element] * len(group) for element, group in sites.items()) - CHARGE,
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
