"""Keeps the cycles that followed the ageing protocol, and reads the fade from those alone."""

import json
import re
from pathlib import Path

import numpy as np

text = Path("inputs/cycles.csv").read_text()
disc_mg, foil_mg = map(float, re.findall(r"([\d.]+) mg", text))
active_g = (disc_mg - foil_mg) / 1000 * float(re.search(r"([\d.]+) % active", text)[1]) / 100
rows = [line for line in text.splitlines() if line[0].isdigit()]
cycle, current, charge, discharge, voltage, temperature = np.loadtxt(rows, delimiter=",").T

ageing = np.isclose(current, 3.0) & (abs(voltage - 3.0) <= 0.02) & (abs(temperature - 25) <= 2)
initial = discharge[ageing][0]
result = {
    "first_cycle_efficiency_percent": 100 * discharge[0] / charge[0],
    "initial_capacity_mAh_g": initial / active_g,
    "retention_percent": 100 * discharge[ageing & (cycle <= 300)][-1] / initial,
    "end_of_life_cycle": int(cycle[ageing & (discharge < 0.8 * initial)][0]),
}
Path("result.json").write_text(json.dumps(result))
print(json.dumps(result))
