"""Ranks the surfaces with the computational hydrogen electrode."""

import csv
import json
from itertools import pairwise
from pathlib import Path

# The H2O taken up and the H2 given off in making each intermediate.
FORMATION = {"*OH": (1, 0.5), "*O": (1, 1.0), "*OOH": (2, 1.5)}
EQUILIBRIUM_V = 1.23
SHE_TO_RHE_V = 0.0592 * 2


def read(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(Path("inputs", name).read_text().splitlines()))


free = {
    row["species"]: float(row["energy_eV"] or 0) + float(row["zpe_eV"]) - float(row["ts_eV"])
    for row in read("species.csv")
}
slabs = {(row["catalyst"], row["adsorbate"]): row for row in read("slabs.csv")}
onsets = {row["catalyst"]: float(row["onset_at_pH2_V_vs_SHE"]) + SHE_TO_RHE_V for row in read("dissolution.csv")}


def adsorption(catalyst: str, adsorbate: str) -> float:
    covered, clean = slabs[catalyst, adsorbate], slabs[catalyst, "none"]
    added = (float(covered["total_energy_eV"]) - float(clean["total_energy_eV"])) / int(covered["adsorbates_in_cell"])
    water, hydrogen = FORMATION[adsorbate]
    return added + free[adsorbate] - water * free["H2O"] + hydrogen * free["H2"]


steps = {}
for catalyst in onsets:
    levels = [0, *(adsorption(catalyst, adsorbate) for adsorbate in FORMATION), 4 * EQUILIBRIUM_V]
    steps[catalyst] = [after - before for before, after in pairwise(levels)]
limiting = {catalyst: max(energies) for catalyst, energies in steps.items()}
ranking = sorted(limiting, key=limiting.get)
survivors = [catalyst for catalyst in ranking if onsets[catalyst] > limiting[catalyst]]
best = survivors[0]

result = {
    "most_active": ranking[0],
    "stable_count": len(survivors),
    "best_stable": best,
    "best_stable_overpotential_V": limiting[best] - EQUILIBRIUM_V,
    "best_stable_limiting_step": steps[best].index(limiting[best]) + 1,
    "best_stable_oxygen_release_eV": steps[best][3],
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(f"{best} is the best stable catalyst, with an overpotential of {limiting[best] - EQUILIBRIUM_V:.2f} V.")
