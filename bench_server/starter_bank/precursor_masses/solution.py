import csv
import json
import re
from pathlib import Path

WEIGHTS = {"H": 1.008, "Li": 6.94, "O": 15.999, "Zr": 91.224, "La": 138.905, "Ta": 180.948}
METALS = {"lithium": "Li", "lanthanum": "La", "zirconium": "Zr", "tantalum": "Ta"}
PRODUCT, BATCH_G, LITHIUM_EXCESS = "Li6.4La3Zr1.4Ta0.6O12", 25.0, 0.10


def atoms(formula):
    return {symbol: float(count or 1) for symbol, count in re.findall(r"([A-Z][a-z]?)([\d.]*)", formula)}


def molar_mass(formula):
    return sum(WEIGHTS[symbol] * count for symbol, count in atoms(formula).items())


result = {}
for row in csv.DictReader(Path("inputs/reagents.csv").read_text().splitlines()):
    metal, assayed = METALS[row["supplies"]], row["assay_expressed_as"]
    moles = BATCH_G / molar_mass(PRODUCT) * atoms(PRODUCT)[metal] * (1 + LITHIUM_EXCESS * (metal == "Li"))
    # An as-received assay already counts water, bound or not, against the powder.
    content = float(row["assay_wt_pct"]) / 100
    if row["assay_basis"] == "ignited":
        content *= 1 - float(row["loss_on_ignition_wt_pct"]) / 100
    result[f"{row['supplies']}_source_g"] = round(moles / atoms(assayed)[metal] * molar_mass(assayed) / content, 3)

Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
