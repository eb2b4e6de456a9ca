import csv
import json
import re
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

GAS_CONSTANT, PRESSURE_KPA, MOL_S_PER_SCCM = 8.314462e-3, 101.325, 1 / 22414 / 60
NODES, WEIGHTS = np.polynomial.legendre.leggauss(24)


def table(name):
    return list(csv.DictReader(Path("inputs", name).read_text().splitlines()))


def mass_needed(law, hours, celsius, sccm, methane_pct, water_pct, conversion):
    """The plug-flow design equation. The rate constant is in mol/g/s at 330 °C, 1 kPa of CH4 and 2 kPa of H2O."""
    log_rate, energy, methane_order, water_order, decay = law
    along = conversion * (NODES + 1) / 2
    methane = PRESSURE_KPA * methane_pct / 100 * (1 - along)
    water = PRESSURE_KPA * (water_pct + 2 * methane_pct * along) / 100
    constant = np.exp(log_rate - energy / GAS_CONSTANT * (1 / (celsius + 273.15) - 1 / 603.15) - decay * hours)
    rates = constant * methane**methane_order * (water / 2) ** water_order
    return sccm * MOL_S_PER_SCCM * methane_pct / 100 * conversion / 2 * np.sum(WEIGHTS / rates)


def misfit(law, beds):
    residuals = []
    for bed in beds:
        grams = float(bed["bed_mass_mg"]) / 1000 / (1 + float(bed["SiC_to_catalyst_mass_ratio"]))
        for run in runs[runs["bed"] == bed["bed"]]:
            _, hours, celsius, sccm, methane, water, dioxide = run
            needed = mass_needed(law, hours, celsius, sccm, methane, water, dioxide / 1e4 / methane)
            residuals.append(np.log(needed / grams))
    return np.array(residuals)


def fit(beds):
    return least_squares(misfit, [-14, 100, 1, 0, 0], x_scale="jac", args=(beds,)).x


runs = np.genfromtxt("inputs/runs.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")
beds = table("beds.csv")

# A bed is free of pore diffusion if the law of the finest particles describes it too.
finest = fit([min(beds, key=lambda bed: float(bed["sieve_max_um"]))])
law = fit([bed for bed in beds if abs(misfit(finest, [bed]).mean()) < 0.03])

notes = Path("inputs/catalyst.txt").read_text()
sites = 1e-6 * float(re.search(r"CO uptake: (\S+)", notes)[1]) * float(re.search(r"adsorbed CO: (\S+)", notes)[1])

result = {
    "activation_energy_kJ_mol": law[1],
    "order_CH4": law[2],
    "order_H2O": law[3],
    "activity_after_40_h": np.exp(-40 * law[4]),
    "turnover_frequency_per_s": np.exp(law[0]) / sites,
    "catalyst_mass_g": mass_needed(law, 0, 350, 500, 1, 1, 0.8),
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
