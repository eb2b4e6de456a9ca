"""Extrapolates the supercells to the dilute limit, then solves charge neutrality hot and after the quench."""

import csv
import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

BOLTZMANN_EV_PER_K = 8.617333e-5
ANNEAL_K, ROOM_K = 1000, 300
ZINC_OFFSET_EV = -0.40
ADDED = {"Al_Zn": {"Al": 1, "Zn": -1}, "V_Zn": {"Zn": -1}, "V_Se": {"Se": -1}}


def read(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(Path("inputs", name).read_text().splitlines()))


host = json.loads(Path("inputs/host.json").read_text())
gap = host["cbm_eV"] - host["vbm_eV"]
sites = 4 / (host["lattice_constant_angstrom"] * 1e-8) ** 3

phases = {}
for row in read("phases.csv"):
    atoms = {element: int(count) for element, count in re.findall(r"([A-Z][a-z]?)(\d+)", row["cell_contents"])}
    phases["".join(atoms)] = atoms, float(row["total_energy_eV"])


def potential(element: str, phase: str) -> float:
    """The chemical potential at which the phase is in equilibrium."""
    atoms, energy = phases[phase]
    return (energy - sum(count * mu[other] for other, count in atoms.items() if other != element)) / atoms[element]


mu = {}
mu["Zn"] = potential("Zn", "Zn") + ZINC_OFFSET_EV
mu["Se"] = potential("Se", "ZnSe")
mu["Al"] = min(potential("Al", phase) for phase in phases if "Al" in phase)

cells = [row for row in read("supercells.csv") if row["relaxation_converged"] == "yes"]
perfect = {row["host_atoms"]: float(row["total_energy_eV"]) for row in cells if row["defect"] == "host"}
series = defaultdict(list)
for row in cells:
    if row["defect"] != "host":
        series[row["defect"], int(row["charge"])].append(row)

formation, degeneracy = defaultdict(dict), {}
for (defect, charge), rows in series.items():
    inverse_length = np.array([int(row["host_atoms"]) ** (-1 / 3) for row in rows])
    excess = [float(row["total_energy_eV"]) - perfect[row["host_atoms"]] for row in rows]
    dilute = np.linalg.lstsq(inverse_length[:, None] ** [0, 1, 3], excess)[0][0]
    reservoirs = sum(count * mu[element] for element, count in ADDED[defect].items())
    formation[defect][charge] = dilute - reservoirs + charge * host["vbm_eV"]
    degeneracy[defect, charge] = int(rows[0]["degeneracy"])


def level(defect: str, upper: int, lower: int) -> float:
    return (formation[defect][lower] - formation[defect][upper]) / (upper - lower)


def populations(defect: str, fermi: float, kelvin: float) -> dict[int, float]:
    return {
        charge: sites * degeneracy[defect, charge] * np.exp(-(energy + charge * fermi) / (BOLTZMANN_EV_PER_K * kelvin))
        for charge, energy in formation[defect].items()
    }


def carriers(band: str, distance: float, kelvin: float) -> float:
    states = host[f"{band}_band_dos_300K_per_cm3"] * (kelvin / ROOM_K) ** 1.5
    return states * np.exp(-distance / (BOLTZMANN_EV_PER_K * kelvin))


def net_charge(fermi: float, kelvin: float, frozen: dict[str, float]) -> float:
    total = carriers("valence", fermi, kelvin) - carriers("conduction", gap - fermi, kelvin)
    for defect in formation:
        states = populations(defect, fermi, kelvin)
        scale = frozen[defect] / sum(states.values()) if frozen else 1
        total += scale * sum(charge * density for charge, density in states.items())
    return total


hot = brentq(net_charge, 0, gap, args=(ANNEAL_K, {}))
totals = {defect: sum(populations(defect, hot, ANNEAL_K).values()) for defect in formation}
cold = brentq(net_charge, 0, gap, args=(ROOM_K, totals))
electrons = carriers("conduction", gap - cold, ROOM_K)

# The selenium vacancy changes charge first at whichever of its levels out of +2 lies lowest.
next_charge = min((1, 0), key=lambda charge: level("V_Se", 2, charge))
result = {
    "delta_mu_al_eV": mu["Al"] - potential("Al", "Al"),
    "v_se_level_eV": level("V_Se", 2, next_charge),
    "v_se_charge_above_level": next_charge,
    "v_zn_level_eV": level("V_Zn", -1, -2),
    "anneal_fermi_level_eV": hot,
    "log10_al_per_cm3": np.log10(totals["Al_Zn"]),
    "log10_electrons_per_cm3": np.log10(electrons),
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(f"The anneal dissolves {totals['Al_Zn']:.1e} Al per cm3, which leaves {electrons:.1e} electrons per cm3.")
