"""Derives the synthesis questions' answers without their solutions, and grades each known mistake."""

from itertools import product
from statistics import mean

import numpy as np
import pytest
from pymatgen.core import Composition, Element
from scipy.optimize import brentq, nnls

from tests.support.starter import failed, table


def precursor_masses(excess=1.1, lithium_assayed_as=None, ignited_bases=("ignited",)):
    """By mass fractions of each metal, with pymatgen's atomic weights."""
    garnet = Composition("Li6.4La3Zr1.4Ta0.6O12")
    result = {}
    for row in table("precursor_masses", "reagents.csv"):
        metal = Element.from_name(row["supplies"])
        needed, assayed = 25 * garnet.get_wt_fraction(metal), row["assay_expressed_as"]
        if metal == Element.Li:
            needed, assayed = needed * excess, lithium_assayed_as or assayed
        volatile = float(row["loss_on_ignition_wt_pct"] or 0) if row["assay_basis"] in ignited_bases else 0
        per_gram = Composition(assayed).get_wt_fraction(metal) * float(row["assay_wt_pct"]) * (100 - volatile) / 1e4
        result[f"{row['supplies']}_source_g"] = needed / per_gram
    return result


@pytest.mark.parametrize(
    ("method", "failures"),
    [
        ({}, set()),
        ({"excess": 1}, {"lithium"}),
        ({"lithium_assayed_as": "LiOH(H2O)"}, {"lithium"}),
        ({"ignited_bases": ()}, {"lanthanum", "zirconium_and_tantalum"}),
        ({"ignited_bases": ("ignited", "as received")}, {"zirconium_and_tantalum"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_precursor_masses(method, failures):
    assert failed("precursor_masses", precursor_masses(**method)) == failures


def arc_melt_charge(skip=("M4",), lost_from="manganese_charged_g", make_up=lambda loss: 1 / (1 - loss)):
    """Scales up the manganese wanted, then finds the non-negative blend with that composition."""
    loss = mean(
        (float(melt["total_charge_g"]) - float(melt["button_g"])) / float(melt[lost_from])
        for melt in table("arc_melt_charge", "melt_log.csv")
        if melt["melt"] not in skip
    )
    alloy = Composition("Fe49.5Mn30Co10Cr10C0.5")
    wanted = {element.symbol: 40 * alloy.get_wt_fraction(element) for element in alloy}
    wanted["Mn"] *= make_up(loss)
    stocks = table("arc_melt_charge", "feedstocks.csv")
    contents = [[float(stock[f"{element}_wt_pct"]) / 100 for stock in stocks] for element in wanted]
    masses, _ = nnls(contents, list(wanted.values()))
    return {
        "manganese_loss_fraction": loss,
        "charge_g": {stock["feedstock"]: mass for stock, mass in zip(stocks, masses, strict=True)},
    }


@pytest.mark.parametrize(
    ("method", "failures"),
    [
        pytest.param({}, set(), id="sound"),
        pytest.param({"skip": ()}, {"loss", "manganese"}, id="chipped button kept"),
        pytest.param({"lost_from": "total_charge_g"}, {"loss", "manganese"}, id="loss over the whole charge"),
        pytest.param({"make_up": lambda loss: 1 + loss}, {"manganese"}, id="make-up that does not evaporate"),
    ],
)
def test_arc_melt_charge(method, failures):
    assert failed("arc_melt_charge", arc_melt_charge(**method)) == failures


def kelen_tudos(max_yield):
    points = []
    for run in table("copolymer_feed", "copolymerisations.csv"):
        styrene, acrylate = float(run["styrene_g"]), float(run["butyl_acrylate_g"])
        if float(run["dry_polymer_g"]) <= max_yield * (styrene + acrylate):
            feed = styrene / 104.15 / (acrylate / 128.17)
            polymer = float(run["integral_aromatic"]) / float(run["integral_OCH2"]) * 2 / 5
            points.append((feed * (polymer - 1) / polymer, feed**2 / polymer))
    g, h = np.transpose(points)
    alpha = np.sqrt(h.min() * h.max())
    slope, intercept = np.polyfit(h / (alpha + h), g / (alpha + h), 1)
    return slope + intercept, -intercept * alpha


def copolymer_feed(max_yield=0.05, drift=True):
    """Kelen-Tüdős on the low-conversion runs, then the closed form of Meyer and Lowry."""
    r1, r2 = kelen_tudos(max_yield)
    azeotrope = (1 - r2) / (2 - r1 - r2)

    def mayo_lewis(f):
        return (r1 * f**2 + f * (1 - f)) / (r1 * f**2 + 2 * f * (1 - f) + r2 * (1 - f) ** 2)

    def unconverted(start, end):
        return (
            (end / start) ** (r2 / (1 - r2))
            * ((1 - end) / (1 - start)) ** (r1 / (1 - r1))
            * ((start - azeotrope) / (end - azeotrope)) ** ((1 - r1 * r2) / (1 - r1) / (1 - r2))
        )

    if drift:
        # The styrene balance ties the first feed to the last.
        last = brentq(lambda f: unconverted(0.7 * 0.3 + 0.3 * f, f) - 0.3, 1e-9, 0.3)
        first = 0.7 * 0.3 + 0.3 * last
    else:
        first = last = brentq(lambda f: mayo_lewis(f) - 0.3, 0, 1)
    return {
        "r_styrene": r1,
        "r_acrylate": r2,
        "feed_styrene_mole_fraction": first,
        "styrene_g": 200 / (1 + (1 - first) / first * 128.17 / 104.15),
        "last_chains_styrene_mole_fraction": mayo_lewis(last),
    }


@pytest.mark.parametrize(
    ("method", "failures"),
    [
        ({}, set()),
        ({"max_yield": 1}, {"ratios", "feed", "mass", "drift"}),
        ({"drift": False}, {"feed", "mass", "drift"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_copolymer_feed(method, failures):
    assert failed("copolymer_feed", copolymer_feed(**method)) == failures


LEVELS = {
    "temperature_C": (120, 160),
    "time_h": (8, 24),
    "modulator_equiv": (20, 40),
    "concentration_M": (0.06, 0.14),
}


def factorial_yield(skip=("18",), correct_for_lot=True):
    """Differences of means, after every yield is moved to lot L2 by the centre points."""
    runs = [run for run in table("factorial_yield", "runs.csv") if run["run"] not in skip]
    codes = np.array([[np.sign(round(float(run[k]) - mean(v), 6)) for k, v in LEVELS.items()] for run in runs])
    yields = np.array([float(run["yield_pct"]) for run in runs])
    first_lot, centre = np.array([run["linker_lot"] == "L1" for run in runs]), ~codes.any(axis=1)
    shift = yields[centre & ~first_lot].mean() - yields[centre & first_lot].mean()
    yields += correct_for_lot * shift * first_lot

    def effect(signs):
        return yields[signs > 0].mean() - yields[signs < 0].mean()

    corners = {
        settings: yields[(codes == signs).all(axis=1)].mean()
        for settings, signs in zip(product(*LEVELS.values()), product((-1, 1), repeat=4), strict=True)
    }
    best = max(corners, key=corners.get)
    return {
        "main_effects": dict(zip(LEVELS, map(effect, codes.T), strict=True)),
        "temperature_time_effect": effect(codes[:, 0] * codes[:, 1]),
        "lot_shift": shift,
        "curvature": yields[~centre].mean() - yields[centre].mean(),
        "best_corner": dict(zip(LEVELS, best, strict=True)),
        "best_yield_pct": corners[best],
    }


@pytest.mark.parametrize(
    ("method", "failures"),
    [
        ({}, set()),
        ({"correct_for_lot": False}, {"interaction", "best_corner", "best_yield"}),
        ({"skip": ()}, {"main_effects", "interaction", "curvature", "best_corner", "best_yield"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_factorial_yield(method, failures):
    assert failed("factorial_yield", factorial_yield(**method)) == failures
