import json
from pathlib import Path

import numpy as np

rows = np.loadtxt("inputs/stress_strain.csv", delimiter=",", skiprows=4)
# Voigt notation takes engineering shear strains. VASP prints kbar, compression positive, with XY before YZ and ZX.
strain = rows[:, :6] * [1, 1, 1, 2, 2, 2]
stress = -0.1 * rows[:, 6:][:, [0, 1, 2, 4, 5, 3]]
# The constant term takes up the stress that the reference cell is left with.
fit = np.linalg.lstsq(np.column_stack([strain, np.ones(len(rows))]), stress)[0][:6]
fit = (fit + fit.T) / 2

c11, c12, c13 = (fit[0, 0] + fit[1, 1]) / 2, fit[0, 1], (fit[0, 2] + fit[1, 2]) / 2
c33, c44, c66 = fit[2, 2], (fit[3, 3] + fit[4, 4]) / 2, (c11 - c12) / 2

# The closed forms of the two bounds for a hexagonal crystal.
m = c11 + c12 + 2 * c33 - 4 * c13
c_squared = (c11 + c12) * c33 - 2 * c13**2
bulk_voigt = (2 * (c11 + c12) + 4 * c13 + c33) / 9
shear_voigt = (m + 12 * c44 + 12 * c66) / 30
shear_reuss = 2.5 * c_squared * c44 * c66 / (3 * bulk_voigt * c44 * c66 + c_squared * (c44 + c66))
bulk, shear = (bulk_voigt + c_squared / m) / 2, (shear_voigt + shear_reuss) / 2
result = {
    "c11_GPa": c11,
    "c12_GPa": c12,
    "c13_GPa": c13,
    "c33_GPa": c33,
    "c44_GPa": c44,
    "bulk_GPa": bulk,
    "shear_GPa": shear,
    "young_GPa": 9 * bulk * shear / (3 * bulk + shear),
    "poisson": (3 * bulk - 2 * shear) / (6 * bulk + 2 * shear),
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
