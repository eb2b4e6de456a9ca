"""Fits a rounded kink to each cooling curve, shifts it to the DSC rate and fits the Flory-Fox law."""

import json
from pathlib import Path

import numpy as np
from scipy.optimize import curve_fit

REPEAT_G_PER_MOL, ENDS_G_PER_MOL = 104.15, 2.016
C1, C2_K = 17.44, 51.6
DSC_K_PER_S = 10 / 60


def read(name: str) -> np.ndarray:
    return np.genfromtxt(Path("inputs", name), delimiter=",", names=True, dtype=None, encoding="utf-8")


def kink(kelvin: np.ndarray, tg: float, volume: float, glass_slope: float, extra_slope: float, width: float):
    return volume + glass_slope * (kelvin - tg) + extra_slope * width * np.logaddexp(0, (kelvin - tg) / width)


def has_glass(kelvin: np.ndarray, volume: np.ndarray) -> bool:
    """A glass expands far less than its melt. Frames run from hot to cold."""
    hot, cold = (np.polyfit(kelvin[part], volume[part], 1)[0] for part in (slice(6), slice(-6, None)))
    return cold < 0.7 * hot


cooling, boxes, gpc = read("cooling.csv"), read("boxes.csv"), read("gpc.csv")
simulated, inverse_mn, shifted, unusable = {}, [], [], []
for run in np.unique(cooling["run"]).tolist():
    frames = cooling[cooling["run"] == run]
    hold = np.flatnonzero(frames["temperature_K"] > frames["temperature_K"].max() - 3)
    ramp = frames[hold[-1] :]
    kelvin, volume = ramp["temperature_K"], ramp["box_volume_nm3"] / ramp["box_volume_nm3"][0]
    if not has_glass(kelvin, volume):
        unusable.append(run)
        continue
    simulated[run] = curve_fit(kink, kelvin, volume, p0=[kelvin.mean(), 1, 2e-4, 3e-4, 10])[0][0]
    decades = np.log10(-np.polyfit(ramp["time_ps"], kelvin, 1)[0] * 1e12 / DSC_K_PER_S)
    shifted.append(simulated[run] - C2_K * decades / (C1 - decades))
    box = boxes[boxes["run"] == run]
    masses = box["repeat_units_per_chain"] * REPEAT_G_PER_MOL + ENDS_G_PER_MOL
    inverse_mn.append(1 / np.average(masses, weights=box["chains"]))

slope, tg_infinite = np.polyfit(inverse_mn, shifted, 1)
batch_mn = 1 / np.average(1 / gpc["molar_mass_g_per_mol"], weights=gpc["slice_mass_ug"])
result = {
    "unusable_run": unusable[0],
    "run_1_tg_K": simulated["run-1"],
    "tg_infinite_K": tg_infinite,
    "flory_fox_K_g_per_mol": -slope,
    "batch_mn_g_per_mol": batch_mn,
    "batch_tg_K": tg_infinite + slope / batch_mn,
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(f"DSC should find the glass transition of the batch at {result['batch_tg_K']:.0f} K.")
