"""The design questions: a second route reaches each expected value, and each trap fails its criteria."""

import numpy as np
import pytest
import sympy
from pymatgen.analysis.phase_diagram import PhaseDiagram
from pymatgen.apps.battery.insertion_battery import InsertionElectrode
from pymatgen.core import Composition
from pymatgen.entries.computed_entries import ComputedEntry

from tests.support.starter import failed, table


def entries(rows):
    return [ComputedEntry(row["cell_contents"], float(row["total_energy_eV"]), entry_id=row["id"]) for row in rows]


def convex_hull(statuses=("yes",), by_formula_unit=False):
    rows = table("convex_hull", "calculations.csv")
    trusted = entries(row for row in rows if row["scf_converged"] in statuses)
    diagram = PhaseDiagram(trusted)
    formula = Composition("NiAlTi")
    target = min(
        (one for one in trusted if one.composition.reduced_composition == formula), key=diagram.get_e_above_hull
    )
    products = diagram.get_decomposition(formula)
    amounts = [
        share / (one.composition.reduced_composition.num_atoms if by_formula_unit else 1)
        for one, share in products.items()
    ]
    metastable = [one for one in diagram.unstable_entries if len(one.composition) == 3]
    return {
        "stable_compounds": sum(not one.is_element for one in diagram.stable_entries),
        "nialti_formation_eV_per_atom": diagram.get_form_energy_per_atom(target),
        "nialti_above_hull_meV_per_atom": 1000 * diagram.get_e_above_hull(target),
        "nialti_largest_product_fraction": max(amounts) / sum(amounts),
        "nearest_metastable_ternary": min(metastable, key=diagram.get_e_above_hull).entry_id,
    }


def oer_screening(ph=2, dft_oxygen=False, per_adsorbate=True):
    """Balances each step on its own, then raises the potential until all of them run downhill."""
    species = {row["species"]: row for row in table("oer_screening", "species.csv")}
    thermal = {name: float(row["zpe_eV"]) - float(row["ts_eV"]) for name, row in species.items()}
    h2, water, o2 = (float(species[name]["energy_eV"]) + thermal[name] for name in ("H2", "H2O", "O2"))
    if not dft_oxygen:
        o2 = 2 * water - 2 * h2 + 4 * 1.23
    slabs = table("oer_screening", "slabs.csv")
    potentials = np.arange(0, 30, 0.0005)
    steps, running, stable = {}, {}, []
    for oxide in table("oer_screening", "dissolution.csv"):
        name = oxide["catalyst"]
        clean, *covered = (row for row in slabs if row["catalyst"] == name)
        sites = int(covered[0]["adsorbates_in_cell"]) if per_adsorbate else 1
        bare = float(clean["total_energy_eV"]) / sites
        oh, o, ooh = (float(row["total_energy_eV"]) / sites + thermal[row["adsorbate"]] for row in covered)
        steps[name] = np.array([oh - bare - water, o - oh, ooh - o - water, bare + o2 - ooh]) + h2 / 2
        running[name] = potentials[(steps[name][:, None] <= potentials).all(axis=0)][0]
        if running[name] - 0.0592 * ph < float(oxide["onset_at_pH2_V_vs_SHE"]):
            stable.append(name)
    best = min(stable, key=running.get)
    return {
        "most_active": min(running, key=running.get),
        "stable_count": len(stable),
        "best_stable": best,
        "best_stable_overpotential_V": running[best] - 1.23,
        "best_stable_limiting_step": int(steps[best].argmax()) + 1,
        "best_stable_oxygen_release_eV": steps[best][3],
    }


def lattice_matched_alloy(temperature=300, bowed=True):
    """Solves both conditions symbolically."""
    binaries = {row.pop("compound"): row for row in table("lattice_matched_alloy", "binaries.csv")}
    x, y = sympy.symbols("x y")
    fractions = {"AlAs": x, "GaAs": y, "InAs": 1 - x - y}
    mismatch, gap = -float(binaries["InP"]["lattice_constant_300K_angstrom"]), 0
    for name, fraction in fractions.items():
        lattice, cold_gap, alpha, beta = map(float, binaries[name].values())
        mismatch += fraction * lattice
        gap += fraction * (cold_gap - 1e-3 * alpha * temperature**2 / (temperature + beta))
    for row in table("lattice_matched_alloy", "bowing.csv") if bowed else []:
        gap -= float(row["direct_gap_bowing_eV"]) * fractions[row["first"]] * fractions[row["second"]]
    (gallium,) = sympy.solve(mismatch, y)
    gap = sympy.Poly(gap.subs(y, gallium), x)
    (aluminium,) = (root for root in (gap - 1239.84 / 1310).nroots() if 0 <= root <= 1)
    line = np.linspace(0, float(sympy.solve(gallium, x)[0]), 50)
    return {
        "al_fraction": float(aluminium),
        "ga_fraction": float(gallium.subs(x, aluminium)),
        "longest_wavelength_nm": 1239.84 / float(min(map(gap, line))),
    }


def voltage_profile(cutoff=2.0, electrons=2, skip_hull=False):
    cells = entries(table("voltage_profile", "energies.csv"))
    (metal,) = (one for one in cells if one.is_element)
    hosts = [one for one in cells if one is not metal]
    for one in hosts:
        one.data["volume"] = 1  # pymatgen asks for one, though no result here depends on it.
    electrode = InsertionElectrode.from_entries(hosts, metal)
    voltages = [pair.voltage * 2 / electrons for pair in electrode.voltage_pairs]
    fillings = {one.composition["Mg"] / one.composition["O"] for one in hosts}
    return {
        "plateau_count": len(fillings) - 1 if skip_hull else len(voltages),
        "highest_voltage_V": max(voltages),
        "lowest_voltage_V": min(voltages),
        "usable_capacity_mAh_per_g": electrode.get_capacity_grav(min_voltage=cutoff) * electrons / 2,
        "usable_energy_Wh_per_kg": electrode.get_specific_energy(min_voltage=cutoff),
    }


@pytest.mark.parametrize("route", [convex_hull, oer_screening, lattice_matched_alloy, voltage_profile])
def test_a_second_route_meets_every_criterion(route):
    assert failed(route.__name__, route()) == set()


@pytest.mark.parametrize(
    ("route", "mistakes", "criteria"),
    [
        (convex_hull, {"statuses": ("yes", "no")}, {"formation_energy", "above_hull", "decomposition"}),
        (convex_hull, {"by_formula_unit": True}, {"decomposition"}),
        (oer_screening, {"ph": 0}, {"stable_count", "choice", "overpotential"}),
        (oer_screening, {"dft_oxygen": True}, {"oxygen_release"}),
        (oer_screening, {"per_adsorbate": False}, {"choice", "overpotential"}),
        (lattice_matched_alloy, {"temperature": 0}, {"aluminium", "gallium", "longest_wavelength"}),
        (lattice_matched_alloy, {"bowed": False}, {"aluminium", "gallium", "longest_wavelength"}),
        (voltage_profile, {"electrons": 1}, {"voltages", "capacity"}),
        (voltage_profile, {"cutoff": 0.1}, {"capacity", "energy"}),
        (voltage_profile, {"skip_hull": True}, {"plateaus"}),
    ],
)
def test_a_trap_fails_its_criteria(route, mistakes, criteria):
    assert failed(route.__name__, route(**mistakes)) >= criteria
