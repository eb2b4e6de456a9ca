"""Derives the measurement questions' answers without their solutions, and grades each known mistake."""

import re

import numpy as np
import pytest
from pymatgen.core import Composition
from scipy import constants
from scipy.integrate import solve_ivp

from tests.support.starter import failed, table

ELECTROLYTES = {"Li6PS5Cl": "Li6PS5Cl", "Li3InCl6": "Li3InCl6", "LATP": "Li1.3Al0.3Ti1.7(PO4)3"}
# What the notices and the notes say, as read from their prose.
CORRECTIONS = {"R39": {"reported_as": "sigma (S/m)"}, "R38": {"temperature": "100"}}
RETRACTED, QUOTED = ("R14",), ("R43", "R46", "R48")


def composition(written):
    if family := re.fullmatch(r"(\S+) \(x=(.+)\)", written):
        x = float(family[2])
        written = re.sub(r"(?:(\d)([+-]))?x", lambda m: str(int(m[1] or 0) + (-x if m[2] == "-" else x)), family[1])
    return Composition(written)


def conductivity_survey(corrections=CORRECTIONS, skip=RETRACTED + QUOTED, components=("total",), power_of_t=1):
    """Matches compositions by parsing them, and works in SI units through each report's prefactor."""
    logs = {name: {} for name in ELECTROLYTES}
    for printed in table("conductivity_survey", "reports.csv"):
        row = printed | corrections.get(printed["report"], {})
        if row["report"] in skip or row["method"] != "impedance" or row["component"] not in components:
            continue
        kelvin = constants.convert_temperature(float(row["temperature"]), row["temperature_unit"], "K")
        joules = {"eV": constants.eV, "kJ/mol": constants.kilo / constants.N_A}[row["activation_energy_unit"]]
        theta = float(row["activation_energy"]) * joules / constants.k
        unit = row["reported_as"]
        sigma = 10 ** float(row["value"]) if "log" in unit else float(row["value"])
        sigma *= (1e-3 if "mS" in unit else 1) * (100 if "cm" in unit else 1) / (kelvin if "*T" in unit else 1)
        log_prefactor = np.log(sigma * kelvin**power_of_t) + theta / kelvin
        for name, formula in ELECTROLYTES.items():
            if composition(row["material"]).almost_equals(Composition(formula), rtol=1e-6):
                logs[name][row["report"]] = log_prefactor - theta / 298.15 - power_of_t * np.log(298.15)
    return {
        name: {
            "count": len(values),
            "geometric_mean_mS_cm": 10 * np.exp(np.mean(list(values.values()))),
            "best_report": max(values, key=values.get),
        }
        for name, values in logs.items()
    }


@pytest.mark.parametrize(
    ("method", "failures"),
    [
        pytest.param({}, set(), id="sound"),
        pytest.param({"corrections": {}}, {"halide", "phosphate", "best_reports"}, id="corrections unread"),
        pytest.param({"skip": QUOTED}, {"counts", "sulfide", "best_reports"}, id="retraction unread"),
        pytest.param({"skip": RETRACTED}, {"counts", "sulfide", "phosphate", "best_reports"}, id="quotes counted"),
        pytest.param(
            {"components": ("total", "bulk")},
            {"counts", "sulfide", "halide", "phosphate", "best_reports"},
            id="bulk values counted",
        ),
        pytest.param({"power_of_t": 0}, {"sulfide", "halide", "phosphate"}, id="no T in the prefactor"),
    ],
)
def test_conductivity_survey(method, failures):
    assert failed("conductivity_survey", conductivity_survey(**method)) == failures


def apparent_kinetics(beds="AB", drift="exponential", position=0.5, atoms_per_co=2, water_made=2):
    """Takes the drift from the repeats, then regresses log rates on the pressures at `position` (0 to 1)."""
    grams = {
        bed["bed"]: float(bed["bed_mass_mg"]) / 1000 / (1 + float(bed["SiC_to_catalyst_mass_ratio"]))
        for bed in table("apparent_kinetics", "beds.csv")
    }
    runs = [list(run.values()) for run in table("apparent_kinetics", "runs.csv") if run["bed"] in beds]
    hours, celsius, sccm, methane, water, ppm = np.array([run[1:] for run in runs], dtype=float).T
    mol_s_per_sccm = constants.atm * 1e-6 / 60 / (constants.R * constants.zero_Celsius)
    rates = sccm * mol_s_per_sccm * ppm * 1e-6 / [grams[run[0]] for run in runs]

    repeats = [index for index, run in enumerate(runs) if run[0] == "A" and run[2:6] == runs[0][2:6]]
    forward, back = (np.log, np.exp) if drift == "exponential" else (np.asarray, np.asarray)
    trend = np.polyfit(hours[repeats], forward(rates[repeats]), 1 if drift else 0)

    def activity(time):
        return back(np.polyval(trend, time)) / back(np.polyval(trend, 0))

    def terms(celsius, methane_kpa, water_kpa):
        coldness = -1000 / constants.R / (celsius + constants.zero_Celsius)
        return np.stack(np.broadcast_arrays(1, coldness, np.log(methane_kpa), np.log(water_kpa)), axis=-1)

    burnt, kpa_per_pct = position * ppm / 1e4, constants.atm / 1e5
    design = terms(celsius, kpa_per_pct * (methane - burnt), kpa_per_pct * (water + 2 * burnt))
    law = np.linalg.lstsq(design, np.log(rates / activity(hours)), rcond=None)[0]

    def grams_per_conversion(x, _):
        return 5 * mol_s_per_sccm / np.exp(terms(350, kpa_per_pct * (1 - x), kpa_per_pct * (1 + water_made * x)) @ law)

    return {
        "activation_energy_kJ_mol": law[1],
        "order_CH4": law[2],
        "order_H2O": law[3],
        "activity_after_40_h": activity(40),
        "turnover_frequency_per_s": np.exp(terms(330, 1, 2) @ law) / (14.6e-6 * atoms_per_co),
        "catalyst_mass_g": solve_ivp(grams_per_conversion, (0, 0.8), [0], rtol=1e-6).y[0, -1],
    }


@pytest.mark.parametrize(
    "method",
    [{}, {"beds": "A"}, {"drift": "linear"}],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_apparent_kinetics_accepts_sound_methods(method):
    assert failed("apparent_kinetics", apparent_kinetics(**method)) == set()


@pytest.mark.parametrize(
    ("method", "failures"),
    [
        pytest.param({"beds": "ABC"}, {"activation_energy", "turnover_frequency", "reactor"}, id="pore diffusion"),
        pytest.param({"drift": None}, {"deactivation", "turnover_frequency", "reactor"}, id="deactivation"),
        pytest.param({"position": 0}, {"activation_energy", "orders"}, id="inlet pressures"),
        pytest.param({"atoms_per_co": 1}, {"turnover_frequency"}, id="chemisorption stoichiometry"),
        pytest.param({"water_made": 0}, {"reactor"}, id="product water"),
    ],
)
def test_apparent_kinetics_rejects_what_overlooks(method, failures):
    assert failed("apparent_kinetics", apparent_kinetics(**method)) >= failures
