"""Derives the interpretation questions' values by other routes than their solutions, and tries their traps."""

import csv
import shlex
from statistics import median

import numpy as np
import pytest
from pymatgen.analysis.structure_matcher import StructureMatcher
from pymatgen.core import Structure
from pymatgen.symmetry.analyzer import SpacegroupAnalyzer

from tests.support.starter import FOLDER, failed


def fade(*, outlier=0.025, formation=3, active_mg=(24.62 - 7.95) * 0.94):
    """Finds the odd cycles from the capacities alone, where the solution reads the test conditions."""
    rows = list(csv.DictReader((FOLDER / "cycling_fade/cycles.csv").read_text().splitlines()[2:]))
    measured = {int(row["cycle"]): float(row["discharge_mAh"]) for row in rows[formation:]}
    trend = {
        cycle: capacity
        for cycle, capacity in measured.items()
        if abs(capacity / median(measured[n] for n in range(cycle - 10, cycle + 11) if n in measured) - 1) < outlier
    }
    initial = trend[min(trend)]
    return {
        "first_cycle_efficiency_percent": 100 * float(rows[0]["discharge_mAh"]) / float(rows[0]["charge_mAh"]),
        "initial_capacity_mAh_g": 1000 * initial / active_mg,
        "retention_percent": 100 * trend[max(cycle for cycle in trend if cycle <= 300)] / initial,
        "end_of_life_cycle": min(cycle for cycle in trend if trend[cycle] / initial < 0.8),
    }


def test_fade_by_outlier_rejection_agrees():
    assert not failed("cycling_fade", fade())


def test_fade_traps():
    assert failed("cycling_fade", fade(outlier=1)) == {"retention", "end_of_life"}
    assert failed("cycling_fade", fade(formation=0, outlier=1)) == {"initial_capacity", "retention", "end_of_life"}
    assert failed("cycling_fade", fade(active_mg=24.62 - 7.95)) == {"initial_capacity"}


def logged_runs():
    runs = {}
    for words in map(str.split, (FOLDER / "convergence_audit/runs.log").read_text().splitlines()):
        match words:
            case ["===", "run", number, _]:
                run = runs[int(number)] = {}
            case ["DAV:", step, _, change]:
                run |= {"steps": int(step), "change": abs(float(change))}
            case [_, "F=", _, "E0=", energy]:
                run["meV_cell"] = 1000 * float(energy)
            case ["external", "pressure", "=", kbar, "kB"]:
                run["GPa"] = float(kbar) / 10
            case [key, "=", *_, value]:
                run[key] = value
    return runs


def is_sound(run):
    return run["change"] < 1e-6 and (run["TITEL"], run["SIGMA"]) == ("Pd", "0.10")


def audit(*, usable=is_sound, atoms=4, stays_converged=True):
    """Takes the setting above the last one that is out of tolerance."""
    runs = logged_runs()

    def lowest(varied, fixed, value, quantity, tolerance):
        series = sorted(
            (int(run[varied]), run[quantity]) for run in runs.values() if usable(run) and run[fixed] == value
        )
        settings, values = np.array(series).T
        outside = abs(values - values[-1]) > tolerance
        return int(settings[np.flatnonzero(outside)[-1] + 1 if stays_converged else outside.argmin()])

    return {
        "unusable_runs": [number for number, run in runs.items() if not usable(run)],
        "encut_energy_eV": lowest("ENCUT", "KMESH", "10", "meV_cell", atoms),
        "encut_pressure_eV": lowest("ENCUT", "KMESH", "10", "GPa", 0.1),
        "kmesh": lowest("KMESH", "ENCUT", "500", "meV_cell", atoms),
    }


def test_audit_agrees():
    assert not failed("convergence_audit", audit())


@pytest.mark.parametrize(
    ("slip", "lost"),
    [
        ({"stays_converged": False}, {"encut_energy", "encut_pressure", "kmesh"}),
        ({"atoms": 1}, {"encut_energy", "kmesh"}),
        ({"usable": lambda run: run["change"] < 1e-6}, {"unusable", "encut_energy", "encut_pressure", "kmesh"}),
        ({"usable": lambda run: is_sound(run) and run["steps"] < int(run["NELM"])}, {"unusable", "encut_pressure"}),
    ],
    ids=["first crossing", "per cell", "mixed methods", "converged on the last step"],
)
def test_audit_traps(slip, lost):
    assert failed("convergence_audit", audit(**slip)) == lost


def candidates():
    lines = iter((FOLDER / "duplicate_structures/candidates.extxyz").read_text().splitlines())
    for count in lines:
        fields = dict(field.split("=") for field in shlex.split(next(lines)))
        atoms = np.array([next(lines).split() for _ in range(int(count))])
        lattice = np.array(fields["Lattice"].split(), float).reshape(3, 3)
        crystal = Structure(lattice, atoms[:, 0].tolist(), atoms[:, 1:].astype(float), coords_are_cartesian=True)
        yield crystal, float(fields["energy"])


def deduplicate(describe, same, *, per_atom=True):
    crystals, energies = zip(*candidates(), strict=True)
    energy = {n: e / (len(crystals[n - 1]) if per_atom else 1) for n, e in enumerate(energies, 1)}
    described = dict(enumerate(map(describe, crystals), 1))
    labels = {}
    for n in described:
        labels[n] = next((m for m in sorted(set(labels.values())) if same(described[m], described[n])), n)
    groups = [[n for n in labels if labels[n] == label] for label in set(labels.values())]
    keep = sorted((min(group, key=energy.get) for group in groups), key=energy.get)
    return {
        "distinct_count": len(keep),
        "labels": list(labels.values()),
        "keep": keep,
        "gap_meV_atom": 1000 * (energy[keep[1]] - energy[keep[0]]),
    }


def primitive(crystal):
    return SpacegroupAnalyzer(crystal, symprec=0.05).find_primitive()


def matcher(angstrom, strain):
    # pymatgen measures a site's tolerance in cube roots of the volume per atom.
    return StructureMatcher(ltol=strain, stol=angstrom / 2.25, angle_tol=2, primitive_cell=False, scale=False).fit


@pytest.mark.parametrize(("angstrom", "strain"), [(0.03, 0.004), (0.08, 0.01), (0.12, 0.02)])
def test_duplicates_by_pymatgen_agree_well_around_the_stated_tolerances(angstrom, strain):
    assert not failed("duplicate_structures", deduplicate(primitive, matcher(angstrom, strain)))


def test_duplicates_traps():
    grouping = {"count", "labels", "keep"}
    by_default = deduplicate(lambda crystal: crystal, StructureMatcher().fit)
    assert failed("duplicate_structures", by_default) >= grouping
    by_space_group = deduplicate(lambda crystal: crystal.get_space_group_info(0.05)[1], int.__eq__)
    assert failed("duplicate_structures", by_space_group) == grouping
    by_cell_energy = deduplicate(primitive, matcher(0.08, 0.01), per_atom=False)
    assert failed("duplicate_structures", by_cell_energy) == {"keep", "gap"}
