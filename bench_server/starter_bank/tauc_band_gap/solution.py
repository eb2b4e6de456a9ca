"""Draws both Tauc plots of each film, and extrapolates the straighter one."""

import json
import re
from pathlib import Path

import numpy as np

result = {}
for film in ("film_a", "film_b"):
    text = Path(f"inputs/{film}.csv").read_text()
    thickness_cm = float(re.search(r"Thickness: ([\d.]+) um", text)[1]) * 1e-4
    rows = [line for line in text.splitlines() if line[0].isdigit()]
    wavelength, transmittance, reflectance = np.loadtxt(rows, delimiter=",").T
    energy = 1239.842 / wavelength
    alpha = np.log((100 - reflectance) / transmittance) / thickness_cm
    reliable = transmittance > 1
    # Weak absorption belongs to the Urbach tail.
    edge = reliable & (alpha > 0.3 * alpha[reliable].max())
    plots = {"direct": (alpha * energy)[edge] ** 2, "indirect": (alpha * energy)[edge] ** 0.5}
    transition = max(plots, key=lambda kind: np.corrcoef(energy[edge], plots[kind])[0, 1])
    slope, intercept = np.polyfit(energy[edge], plots[transition], 1)
    result[film] = {
        "transition": transition,
        "gap_eV": -intercept / slope,
        "alpha_480nm_per_cm": alpha[abs(wavelength - 480).argmin()],
    }
Path("result.json").write_text(json.dumps(result))
print(json.dumps(result))
