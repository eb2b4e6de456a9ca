"""Tries every window of the adsorption branch against the consistency criteria, and fits the longest."""

import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np

MOLAR_VOLUME_CM3 = 22414
text = Path("inputs/isotherm.csv").read_text()
empty, _, degassed = map(float, re.findall(r": ([\d.]+) g", text))
pressure, saturation, volume = np.loadtxt([line for line in text.splitlines() if line[0].isdigit()], delimiter=",").T
branch = slice(pressure.argmax() + 1)
x = (pressure / saturation)[branch]
loading = volume[branch] / MOLAR_VOLUME_CM3 / (degassed - empty)

windows = []
for first, last in combinations(range(len(x)), 2):
    xs, ns = x[first : last + 1], loading[first : last + 1]
    if len(xs) < 5 or (np.diff(ns * (1 - xs)) <= 0).any():
        continue
    slope, intercept = np.polyfit(xs, xs / (ns * (1 - xs)), 1)
    monolayer, c = 1 / (slope + intercept), 1 + slope / intercept
    if c > 0 and ns[0] <= monolayer <= ns[-1]:
        windows.append((len(xs), xs[-1], monolayer))
_, upper, monolayer = max(windows)

result = {
    "bet_area_m2_g": monolayer * 6.02214e23 * 0.162e-18,
    "max_relative_pressure": upper,
    "pore_volume_cm3_g": np.interp(0.95, x, loading) * 28.0134 / 0.808,
}
Path("result.json").write_text(json.dumps(result))
print(json.dumps(result))
