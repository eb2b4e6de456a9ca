import csv
import math
from pathlib import Path

import numpy as np

ATOMIC_NUMBER = {"Li": 3, "O": 8, "P": 15, "Fe": 26, "Co": 27}
FIXED_CHARGE = {"Li": 1, "O": -2, "P": 5}

lines = Path("inputs/cathode.xyz").read_text().splitlines()
cell = np.array(lines[1].split('"')[1].split(), dtype=float).reshape(3, 3)
atoms = sorted((line.split() for line in lines[2:]), key=lambda atom: ATOMIC_NUMBER[atom[0]])
elements = [atom[0] for atom in atoms]
counts = {element: elements.count(element) for element in elements}
table = {row["element"]: row for row in csv.DictReader(Path("inputs/potentials.csv").read_text().splitlines())}

with Path("POSCAR").open("w") as poscar:
    print("Olivine cathode\n1.0", file=poscar)
    np.savetxt(poscar, cell, fmt="%.6f")
    print(" ".join(counts), " ".join(map(str, counts.values())), "Cartesian", sep="\n", file=poscar)
    np.savetxt(poscar, [atom[1:] for atom in atoms], fmt="%s")

# In an olivine, Fe2+ is oxidised more than a volt below Co2+, so Fe takes the holes first.
holes = -sum(FIXED_CHARGE.get(element, 2) for element in elements)
on_iron = min(holes, counts["Fe"])
moments = dict.fromkeys(counts, 0.0)
for element, taken in (("Fe", on_iron), ("Co", holes - on_iron)):
    d_electrons = ATOMIC_NUMBER[element] - 18 - (2 + taken / counts[element])
    moments[element] = min(d_electrons, 10 - d_electrons)

hubbard = [float(table[element]["u_eff_eV"]) for element in counts]
incar = {
    "ENCUT": 10 * math.ceil(1.3 * max(float(table[element]["enmax_eV"]) for element in counts) / 10),
    "IBRION": 2,
    "ISIF": 3,
    "NSW": 100,
    "EDIFF": 1e-6,
    "EDIFFG": -0.02,
    "ISMEAR": 0,
    "SIGMA": 0.05,
    "ISPIN": 2,
    "MAGMOM": " ".join(f"{count}*{moments[element]:g}" for element, count in counts.items()),
    "LDAU": ".TRUE.",
    "LDAUTYPE": 2,
    "LDAUL": " ".join("2" if u else "-1" for u in hubbard),
    "LDAUU": " ".join(map(str, hubbard)),
    "LDAUJ": " ".join("0" for _ in hubbard),
    "LMAXMIX": 4,
}
Path("INCAR").write_text("".join(f"{tag} = {value}\n" for tag, value in incar.items()))

mesh = " ".join(str(math.ceil(length / 0.25)) for length in 2 * np.pi * np.linalg.norm(np.linalg.inv(cell), axis=0))
Path("KPOINTS").write_text(f"Spacing of at most 0.25 1/A\n0\nGamma\n{mesh}\n")
print(f"Wrote POSCAR, INCAR and KPOINTS: ENCUT = {incar['ENCUT']} eV, mesh {mesh}, MAGMOM = {incar['MAGMOM']}.")
