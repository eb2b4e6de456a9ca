"""Walks along the lattice-matched line until the gap fits the wavelength."""

import csv
import json
from pathlib import Path

from scipy.optimize import brentq

TEMPERATURE_K = 300
HC_EV_NM = 1239.84
TARGET_NM = 1310


def read(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(Path("inputs", name).read_text().splitlines()))


lattice, gaps = {}, {}
for row in read("binaries.csv"):
    shift = float(row["varshni_alpha_meV_per_K"]) * TEMPERATURE_K**2 / (TEMPERATURE_K + float(row["varshni_beta_K"]))
    gaps[row["compound"]] = float(row["direct_gap_0K_eV"]) - shift / 1000
    lattice[row["compound"]] = float(row["lattice_constant_300K_angstrom"])
bowing = {(row["first"], row["second"]): float(row["direct_gap_bowing_eV"]) for row in read("bowing.csv")}


def matched(aluminium: float) -> dict[str, float]:
    excess = lattice["InAs"] - lattice["InP"] - aluminium * (lattice["InAs"] - lattice["AlAs"])
    gallium = excess / (lattice["InAs"] - lattice["GaAs"])
    return {"AlAs": aluminium, "GaAs": gallium, "InAs": 1 - aluminium - gallium}


def gap(alloy: dict[str, float]) -> float:
    linear = sum(fraction * gaps[compound] for compound, fraction in alloy.items())
    return linear - sum(value * alloy[first] * alloy[second] for (first, second), value in bowing.items())


most_aluminium = (lattice["InAs"] - lattice["InP"]) / (lattice["InAs"] - lattice["AlAs"])
alloy = matched(brentq(lambda aluminium: gap(matched(aluminium)) - HC_EV_NM / TARGET_NM, 0, most_aluminium))
result = {
    "al_fraction": alloy["AlAs"],
    "ga_fraction": alloy["GaAs"],
    "longest_wavelength_nm": HC_EV_NM / gap(matched(0)),
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(f"Grow Al{alloy['AlAs']:.3f}Ga{alloy['GaAs']:.3f}In{alloy['InAs']:.3f}As.")
