"""The research questions: a second route reaches each expected value, and each trap fails its criteria."""

import json

import numpy as np
import pytest
from pymatgen.core import Composition
from scipy import constants, stats
from scipy.optimize import linprog

from tests.support.starter import FOLDER, failed, table

SIMPLE_CUBIC_MADELUNG = 2.8373
COULOMB_EV_ANGSTROM = 1e10 * constants.e / (4 * np.pi * constants.epsilon_0)


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def chemical_potentials(ternary):
    """Maximises that of Al while no phase can grow."""
    phases = {row["cell_contents"]: float(row["total_energy_eV"]) for row in table("defect_levels", "phases.csv")}
    if not ternary:
        del phases["Zn2 Al4 Se8"]
    atoms = [[Composition(cell)[element] for element in ("Zn", "Se", "Al")] for cell in phases]
    fixed = [phases["Zn2"] / 2 - 0.40, phases["Zn4 Se4"]]
    zn, se, al = linprog([0, 0, -1], atoms, list(phases.values()), [[1, 0, 0], [4, 4, 0]], fixed, (None, None)).x
    return {"Al_Zn": al - zn, "V_Zn": -zn, "V_Se": -se}, al - phases["Al4"] / 4


def dilute_energy(rows, perfect, host, corrected):
    """Takes the 1/L term from electrostatics, where the solution fits it."""
    edges = host["lattice_constant_angstrom"] * np.cbrt(column(rows, "host_atoms") / 8)
    excess = column(rows, "total_energy_eV") - [perfect[row["host_atoms"]] for row in rows]
    if not corrected:
        return excess[-1]
    strength = SIMPLE_CUBIC_MADELUNG * COULOMB_EV_ANGSTROM / (2 * host["static_dielectric_constant"])
    return stats.linregress(edges**-3, excess + strength * column(rows, "charge") ** 2 / edges).intercept


def defect_levels(ternary=True, corrected=True, statuses=("yes",), frozen=True):
    """Reads levels and neutrality off a fine grid of Fermi levels."""
    host = json.loads((FOLDER / "defect_levels" / "host.json").read_text())
    reservoirs, delta_mu = chemical_potentials(ternary)
    cells = [row for row in table("defect_levels", "supercells.csv") if row["relaxation_converged"] in statuses]
    perfect = {row["host_atoms"]: float(row["total_energy_eV"]) for row in cells if row["defect"] == "host"}
    fermi = np.linspace(0, host["cbm_eV"] - host["vbm_eV"], 20_001)
    states = sorted({(row["defect"], int(row["charge"]), int(row["degeneracy"])) for row in cells})
    states = [state for state in states if state[0] != "host"]
    lines = []
    for defect, charge, _ in states:
        rows = [row for row in cells if (row["defect"], int(row["charge"])) == (defect, charge)]
        energy = dilute_energy(rows, perfect, host, corrected)
        lines.append(energy - reservoirs[defect] + charge * (host["vbm_eV"] + fermi))
    lines = np.array(lines)
    names, charges, degeneracies = map(np.array, zip(*states, strict=True))
    same_defect = names[:, None] == names

    def equilibrium(kelvin, totals=None):
        kt = constants.k * kelvin / constants.e
        densities = 4e24 / host["lattice_constant_angstrom"] ** 3 * degeneracies[:, None] * np.exp(-lines / kt)
        if totals is not None:
            densities *= totals[:, None] / (same_defect @ densities)
        electrons = host["conduction_band_dos_300K_per_cm3"] * (kelvin / 300) ** 1.5 * np.exp((fermi - fermi[-1]) / kt)
        holes = host["valence_band_dos_300K_per_cm3"] * (kelvin / 300) ** 1.5 * np.exp(-fermi / kt)
        neutral = np.abs(holes - electrons + charges @ densities).argmin()
        return fermi[neutral], same_defect @ densities[:, neutral], electrons[neutral]

    hot, totals, _ = equilibrium(1000)
    se, zn = (charges[names == defect][lines[names == defect].argmin(axis=0)] for defect in ("V_Se", "V_Zn"))
    return {
        "delta_mu_al_eV": delta_mu,
        "v_se_level_eV": fermi[se < 2][0],
        "v_se_charge_above_level": int(se[se < 2][0]),
        "v_zn_level_eV": fermi[zn == -2][0],
        "anneal_fermi_level_eV": hot,
        "log10_al_per_cm3": np.log10(totals[names == "Al_Zn"][0]),
        "log10_electrons_per_cm3": np.log10(equilibrium(300, totals if frozen else None)[2]),
    }


def crossing(kelvin, volume, margin):
    """Where the best pair of straight lines meets, once the points within `margin` of the bend are left out."""

    def fit(split, gap):
        return [
            np.polyfit(kelvin[side], volume[side], 1, full=True)
            for side in (kelvin < split - gap, kelvin > split + gap)
        ]

    split = min(np.arange(305, 600, 10), key=lambda split: sum(line[1][0] for line in fit(split, 0)))
    glass, melt = fit(split, margin)
    return np.roots(glass[0] - melt[0])[0]


def polymer_tg(margin=30, held_frames=6, dsc_rate=10 / 60, shared_rate=None, by_weight=False):
    cooling, boxes, gpc = (table("polymer_tg", name) for name in ("cooling.csv", "boxes.csv", "gpc.csv"))
    logs = {run: [row for row in cooling if row["run"] == run] for run in {row["run"] for row in cooling}}
    unusable = max(logs, key=lambda run: column(logs[run], "temperature_K").min())
    del logs[unusable]

    def mean_mass(masses, counts):
        return np.average(masses, weights=counts * masses if by_weight else counts)

    simulated, points = {}, []
    for run, frames in logs.items():
        kelvin, volume, time = (
            column(frames[held_frames:], key) for key in ("temperature_K", "box_volume_nm3", "time_ps")
        )
        simulated[run] = crossing(kelvin, volume, margin)
        decades = np.log10((shared_rate or np.ptp(kelvin) / np.ptp(time) * 1e12) / dsc_rate)
        box = [row for row in boxes if row["run"] == run]
        mn = mean_mass(column(box, "repeat_units_per_chain") * 104.15 + 2.016, column(box, "chains"))
        points.append((1 / mn, simulated[run] - 51.6 * decades / (17.44 - decades)))
    line = stats.linregress(*np.transpose(points))
    masses = column(gpc, "molar_mass_g_per_mol")
    batch = mean_mass(masses, column(gpc, "slice_mass_ug") / masses)
    return {
        "unusable_run": unusable,
        "run_1_tg_K": simulated["run-1"],
        "tg_infinite_K": line.intercept,
        "flory_fox_K_g_per_mol": -line.slope,
        "batch_mn_g_per_mol": batch,
        "batch_tg_K": line.intercept + line.slope / batch,
    }


@pytest.mark.parametrize(
    ("route", "choices"), [(defect_levels, {}), *((polymer_tg, {"margin": margin}) for margin in (0, 30, 60, 100))]
)
def test_a_second_route_meets_every_criterion(route, choices):
    assert failed(route.__name__, route(**choices)) == set()


@pytest.mark.parametrize(
    ("route", "mistakes", "criteria"),
    [
        (defect_levels, {"ternary": False}, {"al_potential", "anneal"}),
        (defect_levels, {"corrected": False}, {"se_vacancy", "zn_vacancy", "anneal"}),
        (defect_levels, {"statuses": ("yes", "no")}, {"se_vacancy", "zn_vacancy"}),
        (defect_levels, {"frozen": False}, {"quench"}),
        (polymer_tg, {"held_frames": 0}, {"simulated_tg", "batch_tg"}),
        (polymer_tg, {"dsc_rate": 10}, {"flory_fox", "batch_tg"}),
        (polymer_tg, {"shared_rate": 5e10}, {"flory_fox", "batch_tg"}),
        (polymer_tg, {"by_weight": True}, {"flory_fox", "batch_mn", "batch_tg"}),
    ],
)
def test_a_trap_fails_its_criteria(route, mistakes, criteria):
    assert failed(route.__name__, route(**mistakes)) >= criteria
