"""Fits each line, indexes the lines as cubic, and refines the cell together with the specimen displacement."""

import json
import re
from pathlib import Path

import numpy as np
from scipy.optimize import curve_fit
from scipy.signal import find_peaks

lines = Path("inputs/pattern.xy").read_text().splitlines()
header = " ".join(line for line in lines if line.startswith("#"))
wavelength = float(re.search(r"wavelength ([\d.]+)", header)[1])
radius = float(re.search(r"radius: ([\d.]+)", header)[1])
angle, counts = np.loadtxt(lines).T


def profile(x, centre, height, width, lorentzian, background):
    u = 4 * ((x - centre) / width) ** 2
    return background + height * (lorentzian / (1 + u) + (1 - lorentzian) * 2.0**-u)


# The square root gives counting noise one size at every angle.
smooth = np.convolve(np.sqrt(counts), np.ones(5) / 5, "valid")
fits, errors = [], []
for index in find_peaks(smooth, prominence=2.5, wlen=60)[0] + 2:
    near = abs(angle - angle[index]) < 1
    start = [angle[index], np.ptp(counts[near]), 0.25, 0.5, counts[near].min()]
    fit, covariance = curve_fit(profile, angle[near], counts[near], start, sigma=np.sqrt(counts[near]))
    fits.append(fit)
    errors.append(np.sqrt(covariance[0, 0]))
centres, heights = np.array(fits).T[:2]

ratios = np.sin(np.radians(centres / 2)) ** 2 / np.sin(np.radians(centres[0] / 2)) ** 2
allowed = {
    "F": [3, 4, 8, 11, 12, 16, 19, 20, 24, 27],
    "I": list(range(2, 28, 2)),
    "P": [n for n in range(1, 28) if n not in (7, 15, 23)],
}
for centering in allowed:
    sums = np.array(allowed[centering][: len(ratios)])
    if len(sums) == len(ratios) and np.allclose(sums / sums[0], ratios, rtol=0.02):
        break
else:
    raise SystemExit("The lines fit no cubic lattice.")


def position(sums, a, displacement):
    theta = np.arcsin(wavelength * np.sqrt(sums) / (2 * a))
    return np.degrees(2 * theta - 2 * displacement * np.cos(theta) / radius)


guess = wavelength * np.sqrt(sums[-1]) / (2 * np.sin(np.radians(centres[-1] / 2)))
(a, displacement), _ = curve_fit(position, sums, centres, [guess, 0], sigma=errors)
result = {
    "centering": centering,
    "strongest_line_n": int(sums[heights.argmax()]),
    "last_line_n": int(sums[-1]),
    "a_angstrom": a,
    "displacement_mm": displacement,
}
Path("result.json").write_text(json.dumps(result))
print(json.dumps(result))
