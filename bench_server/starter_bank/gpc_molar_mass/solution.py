"""Sums the slices of the baseline-corrected polymer peak on a universal calibration."""

import json
import re
from pathlib import Path

import numpy as np

K_PS, A_PS = 1.14e-4, 0.716
K_PMMA, A_PMMA = 0.944e-4, 0.719


def columns(text):
    return np.loadtxt([line for line in text.splitlines() if line[0].isdigit()], delimiter=",").T


trace = Path("inputs/chromatogram.csv").read_text()
time, signal = columns(trace)
volume = time * float(re.search(r"Flow rate: ([\d.]+)", trace)[1])
standard_mass, standard_volume = columns(Path("inputs/standards.csv").read_text())
polystyrene = 10 ** np.polyval(np.polyfit(standard_volume, np.log10(standard_mass), 1), volume)
mass = (K_PS / K_PMMA * polystyrene ** (1 + A_PS)) ** (1 / (1 + A_PMMA))

peak = (volume > standard_volume.min()) & (volume < standard_volume.max())
quiet = ~peak & (volume < float(re.search(r"after ([\d.]+) mL", trace)[1]))
height = (signal - np.polyval(np.polyfit(volume[quiet], signal[quiet], 1), volume))[peak]
mn = height.sum() / (height / mass[peak]).sum()
mw = (height * mass[peak]).sum() / height.sum()

result = {"mn_kg_mol": mn / 1000, "mw_kg_mol": mw / 1000, "dispersity": mw / mn}
Path("result.json").write_text(json.dumps(result))
print(json.dumps(result))
