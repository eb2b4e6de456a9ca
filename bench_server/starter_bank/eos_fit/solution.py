import json
from pathlib import Path

import numpy as np
from scipy import constants

ATOMS, CUBIC_CELLS = 16, 8
BOHR = constants.value("Bohr radius") / constants.angstrom
RYDBERG = constants.value("Rydberg constant times hc in eV")
GPA = constants.e / constants.angstrom**3 / 1e9

runs = np.genfromtxt("inputs/energy_volume.csv", delimiter=",", skip_header=2, names=True)
runs = runs[(runs["scf_accuracy_Ry"] < 1e-8) & (runs["ecutwfc_Ry"] == runs["ecutwfc_Ry"].max())]

# The third-order Birch-Murnaghan energy is a cubic in x = V^(-2/3), so the fit is linear.
energy = np.polynomial.Polynomial.fit(
    (runs["volume_bohr3"] * BOHR**3) ** (-2 / 3), runs["total_energy_Ry"] * RYDBERG, 3
)
x = next(root for root in energy.deriv().roots() if energy.deriv(2)(root) > 0)
volume = x**-1.5
result = {
    "v0_A3_per_atom": volume / ATOMS,
    "a0_A": (volume / CUBIC_CELLS) ** (1 / 3),
    "b0_GPa": 4 / 9 * x**2 * energy.deriv(2)(x) / volume * GPA,
    "b0_prime": 4 + 2 / 3 * x * energy.deriv(3)(x) / energy.deriv(2)(x),
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
