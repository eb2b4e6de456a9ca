import csv
import json
import math
import re
from pathlib import Path
from statistics import geometric_mean

BOLTZMANN_EV, KJ_MOL_PER_EV, ROOM_K = 8.617333e-5, 96.48533, 298.15
SPELLINGS = {
    "Li6PS5Cl": ["Li6PS5Cl", "Li6PClS5", "Li7-xPS6-xClx (x=1)"],
    "Li3InCl6": ["Li3InCl6", "(LiCl)3(InCl3)"],
    "LATP": ["Li1.3Al0.3Ti1.7(PO4)3", "Li1.3Al0.3Ti1.7P3O12", "Li1+xAlxTi2-x(PO4)3 (x=0.3)"],
}
TO_MS_CM = {
    "sigma (S/cm)": lambda value, _: 1000 * value,
    "sigma (mS/cm)": lambda value, _: value,
    "sigma (S/m)": lambda value, _: 10 * value,
    "log10(sigma / S cm-1)": lambda value, _: 1000 * 10**value,
    "sigma*T (S K/cm)": lambda value, kelvin: 1000 * value / kelvin,
}


def at_room_temperature(row):
    kelvin = float(row["temperature"]) + (273.15 if row["temperature_unit"] == "C" else 0)
    barrier = float(row["activation_energy"]) / (1 if row["activation_energy_unit"] == "eV" else KJ_MOL_PER_EV)
    sigma = TO_MS_CM[row["reported_as"]](float(row["value"]), kelvin)
    return sigma * kelvin / ROOM_K * math.exp(barrier / BOLTZMANN_EV * (1 / kelvin - 1 / ROOM_K))


reports = {row["report"]: row for row in csv.DictReader(Path("inputs/reports.csv").read_text().splitlines())}
notices = Path("inputs/notices.txt").read_text()
for report, unit in re.findall(r"Correction to (R\d+)\. The unit .* should read (\S+)\.", notices):
    reports[report]["reported_as"] = f"sigma ({unit})"
for report, temperature, unit in re.findall(r"Correction to (R\d+)\..* measured at (\d+) ([CK])", notices):
    reports[report].update(temperature=temperature, temperature_unit=unit)
for report in re.findall(r"Retraction of (R\d+)", notices):
    del reports[report]

result = {}
for name, spellings in SPELLINGS.items():
    values = {
        report: at_room_temperature(row)
        for report, row in reports.items()
        if row["material"] in spellings
        and (row["method"], row["component"]) == ("impedance", "total")
        and "quoted from" not in row["note"]
    }
    result[name] = {
        "count": len(values),
        "geometric_mean_mS_cm": geometric_mean(values.values()),
        "best_report": max(values, key=values.get),
    }

Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
