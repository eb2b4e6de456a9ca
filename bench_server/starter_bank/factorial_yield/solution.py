import csv
import json
from itertools import combinations, product
from pathlib import Path

import numpy as np

FACTORS = ["temperature_C", "time_h", "modulator_equiv", "concentration_M"]


def terms(coded, second_lot):
    return [*coded, *(a * b for a, b in combinations(coded, 2)), second_lot, any(coded), 1]


runs = [run for run in csv.DictReader(Path("inputs/runs.csv").read_text().splitlines()) if "leak" not in run["remark"]]
settings = np.array([[float(run[factor]) for factor in FACTORS] for run in runs])
low, high = settings.min(axis=0), settings.max(axis=0)
codes = np.rint((2 * settings - low - high) / (high - low))

# At the corners the lot follows temperature x time. Only the centre points tell the two apart.
design = np.array([terms(coded, run["linker_lot"] == "L2") for coded, run in zip(codes, runs, strict=True)])
fit = np.linalg.lstsq(design, [float(run["yield_pct"]) for run in runs], rcond=None)[0]
best = max(product((-1, 1), repeat=4), key=lambda corner: np.dot(terms(corner, True), fit))

result = {
    "main_effects": dict(zip(FACTORS, 2 * fit[:4], strict=True)),
    "temperature_time_effect": 2 * fit[4],
    "lot_shift": fit[-3],
    "curvature": fit[-2],
    "best_corner": dict(zip(FACTORS, np.where(np.array(best) > 0, high, low), strict=True)),
    "best_yield_pct": np.dot(terms(best, True), fit),
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
