"""Discharges the host, always to the ordering that gives the highest voltage."""

import csv
import json
import re
from pathlib import Path

FARADAY_MAH_PER_MOL = 96485.33 / 3.6
DISCHARGED_G_PER_MOL = 24.305 + 2 * 54.938 + 4 * 15.999
ELECTRONS = 2
CUTOFF_V = 2.0

orderings, metals = [], []
for row in csv.DictReader(Path("inputs/energies.csv").read_text().splitlines()):
    atoms = {element: int(count) for element, count in re.findall(r"([A-Z][a-z]?)(\d+)", row["cell_contents"])}
    energy = float(row["total_energy_eV"])
    if units := atoms.get("O", 0) / 4:
        orderings.append((atoms.get("Mg", 0) / units, energy / units))
    else:
        metals.append(energy / atoms["Mg"])

plateaus = []
x, energy = min(orderings)
while x < 1:
    voltage, next_x, energy = max(
        ((min(metals) - (other - energy) / (other_x - x)) / ELECTRONS, other_x, other)
        for other_x, other in orderings
        if other_x > x
    )
    plateaus.append((voltage, (next_x - x) * ELECTRONS * FARADAY_MAH_PER_MOL / DISCHARGED_G_PER_MOL))
    x = next_x

usable = [(voltage, capacity) for voltage, capacity in plateaus if voltage >= CUTOFF_V]
result = {
    "plateau_count": len(plateaus),
    "highest_voltage_V": plateaus[0][0],
    "lowest_voltage_V": plateaus[-1][0],
    "usable_capacity_mAh_per_g": sum(capacity for _, capacity in usable),
    "usable_energy_Wh_per_kg": sum(voltage * capacity for voltage, capacity in usable),
}
Path("result.json").write_text(json.dumps(result, indent=2))
print("The plateaus are at", ", ".join(f"{voltage:.2f} V" for voltage, _ in plateaus))
print(f"The cathode delivers {result['usable_energy_Wh_per_kg']:.0f} Wh/kg above the cut-off.")
