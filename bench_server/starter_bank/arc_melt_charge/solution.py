import csv
import json
from pathlib import Path

import numpy as np

WEIGHTS = {"C": 12.011, "Cr": 51.996, "Mn": 54.938, "Fe": 55.845, "Co": 58.933}
ATOMIC_PERCENT = {"Fe": 49.5, "Mn": 30, "Co": 10, "Cr": 10, "C": 0.5}
BUTTON_G = 40.0


def table(name):
    return list(csv.DictReader(Path("inputs", name).read_text().splitlines()))


# A missing chip is not evaporation.
melts = [melt for melt in table("melt_log.csv") if "not recovered" not in melt["remark"]]
lost = sum(float(melt["total_charge_g"]) - float(melt["button_g"]) for melt in melts)
loss = lost / sum(float(melt["manganese_charged_g"]) for melt in melts)

stocks = table("feedstocks.csv")
target = np.array([percent * WEIGHTS[element] for element, percent in ATOMIC_PERCENT.items()])
retained = [
    [float(stock[f"{element}_wt_pct"]) / 100 * (1 - loss * (element == "Mn")) for stock in stocks]
    for element in ATOMIC_PERCENT
]
masses = np.linalg.solve(retained, BUTTON_G * target / target.sum())

result = {
    "manganese_loss_fraction": round(loss, 4),
    "charge_g": {stock["feedstock"]: round(mass, 3) for stock, mass in zip(stocks, masses, strict=True)},
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
