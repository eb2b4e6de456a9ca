import json
from pathlib import Path

import numpy as np
from scipy import constants

incar = dict(line.split(" = ") for line in Path("inputs/INCAR").read_text().splitlines())
frame_ps = float(incar["POTIM"]) * int(incar["NBLOCK"]) / 1000
lines = Path("inputs/XDATCAR").read_text().splitlines()
cell = float(lines[1]) * np.loadtxt(lines[2:5])
is_li = np.repeat(lines[5].split(), [int(count) for count in lines[6].split()]) == "Li"
wrapped = np.loadtxt(lines[7:], comments="Direct").reshape(-1, len(is_li), 3)

paths = np.unwrap(wrapped, period=1, axis=0) @ cell
# The whole crystal drifts, which would add a term in t² to the MSD.
lithium = paths[:, is_li] - paths[:, ~is_li].mean(axis=1, keepdims=True)


def msd(lag):
    return ((lithium[lag:] - lithium[:-lag]) ** 2).sum(axis=2).mean()


lags = np.arange(round(4 / frame_ps), round(16 / frame_ps) + 1)
slope = np.polyfit(lags * frame_ps, [msd(lag) for lag in lags], 1)[0]
diffusivity = slope / 6 * 1e-4  # Å²/ps to cm²/s
ions_per_cm3 = is_li.sum() / abs(np.linalg.det(cell)) * 1e24
result = {
    "msd_8ps_A2": msd(round(8 / frame_ps)),
    "diffusivity_cm2_per_s": diffusivity,
    "conductivity_mS_per_cm": 1e3 * ions_per_cm3 * constants.e**2 * diffusivity / (constants.k * float(incar["TEBEG"])),
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
