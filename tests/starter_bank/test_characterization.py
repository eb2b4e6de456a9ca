"""Derives the characterization questions' values by other routes than their solutions, and tries their traps."""

import numpy as np
import pytest
from scipy.integrate import simpson
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import median_filter
from scipy.optimize import brentq, curve_fit
from scipy.stats import linregress, theilslopes

from tests.support.starter import FOLDER, failed


def columns(path, delimiter=","):
    rows = [line for line in (FOLDER / path).read_text().splitlines() if line[0].isdigit()]
    return np.loadtxt(rows, delimiter=delimiter).T


def powder_lines():
    """The centroid of the top of each line, and its height."""
    angle, counts = columns("powder_indexing/pattern.xy", None)
    background = median_filter(counts, 151)
    net = counts - background
    above = np.flatnonzero(net > 5 * np.sqrt(background))
    lines = []
    for run in np.split(above, np.flatnonzero(np.diff(above) > 20) + 1):
        top = np.clip(net[run] - net[run].max() / 3, 0, None)
        lines.append((np.average(angle[run], weights=top), net[run].max()))
    return np.array(lines).T


def index_powder(centres, heights, wavelength=1.788965):
    theta = np.radians(centres / 2)
    spacing = wavelength / (2 * np.sin(theta))
    indices = np.indices((6, 6, 6)).reshape(3, -1).T[1:]
    rules = {"P": indices[:, 0] >= 0, "I": indices.sum(1) % 2 == 0, "F": np.ptp(indices % 2, axis=1) == 0}
    series = {name: np.unique((indices[rule] ** 2).sum(1))[: len(theta)] for name, rule in rules.items()}
    centering = min(series, key=lambda name: np.std(np.log(spacing * np.sqrt(series[name]))))
    sums = series[centering]
    apparent = spacing * np.sqrt(sums)
    # To first order, a displacement makes the apparent parameter linear in cos²θ / sinθ.
    slope, a = np.polyfit(np.cos(theta) ** 2 / np.sin(theta), apparent, 1, w=np.sqrt(heights) * np.tan(theta))
    result = {
        "centering": centering,
        "strongest_line_n": int(sums[heights.argmax()]),
        "last_line_n": int(sums[-1]),
        "a_angstrom": a,
        "displacement_mm": 200 * slope / a,
    }
    return result, apparent


def test_powder_extrapolation_agrees():
    assert not failed("powder_indexing", index_powder(*powder_lines())[0])


def test_powder_traps():
    centres, heights = powder_lines()
    strong = heights > 0.06 * heights.max()
    without_superlattice, _ = index_powder(centres[strong], heights[strong])
    assert without_superlattice["centering"] == "F"
    assert failed("powder_indexing", without_superlattice) == {"indexing"}
    assert failed("powder_indexing", index_powder(centres, heights, wavelength=1.540598)[0]) == {"lattice_parameter"}
    result, apparent = index_powder(centres, heights)
    undisplaced = result | {"a_angstrom": apparent[-1], "displacement_mm": 0}
    assert failed("powder_indexing", undisplaced) == {"lattice_parameter", "displacement"}


def tauc(*, floor=1, reflection=True, exponent=None):
    """Fits the gap and the exponent together, where the solution compares two straight lines."""
    result = {}
    for film, thickness_cm in (("film_a", 2.6e-4), ("film_b", 0.31e-4)):
        wavelength, transmitted, reflected = columns(f"tauc_band_gap/{film}.csv")
        energy = 1239.842 / wavelength
        depth = -np.log(transmitted / (100 - reflection * reflected))
        edge = (depth > 0.7) & (transmitted > floor)
        (_, gap, power), _ = curve_fit(
            lambda e, scale, gap, power: scale * np.clip(e - gap, 0, None) ** power,
            energy[edge],
            (depth * energy)[edge],
            [5, energy[edge].min() - 0.1, 1],
        )
        if exponent:
            gap = linregress((depth * energy)[edge] ** (1 / exponent), energy[edge]).intercept
        result[film] = {
            "transition": "direct" if (exponent or power) < 1.25 else "indirect",
            "gap_eV": gap,
            "alpha_480nm_per_cm": depth[wavelength == 480][0] / thickness_cm,
        }
    return result


def test_tauc_free_exponent_agrees():
    assert not failed("tauc_band_gap", tauc())


def test_tauc_traps():
    assert failed("tauc_band_gap", tauc(exponent=0.5)) == {"transitions", "gap_a"}
    assert failed("tauc_band_gap", tauc(exponent=2)) == {"transitions", "gap_b"}
    assert "gap_a" in failed("tauc_band_gap", tauc(floor=0, exponent=2))
    assert "absorption" in failed("tauc_band_gap", tauc(reflection=False))


def bet(*, grams=27.5438 - 27.4312, window=None):
    """Fits the isotherm itself up to the top of the Rouquerol plot, with the usual factors for nitrogen."""
    pressure, saturation, volume = columns("bet_surface_area/isotherm.csv")
    rising = np.diff(pressure, prepend=0) > 0
    x, volume = (pressure / saturation)[rising], volume[rising] / grams
    low, high = window or (0, x[(volume * (1 - x)).argmax()])
    chosen = (x >= low) & (x <= high)
    if window:
        line = linregress(x[chosen], (x / volume / (1 - x))[chosen])
        monolayer = 1 / (line.slope + line.intercept)
    else:
        # Weights of x/n² make the fit equal, to first order, to the linear one that the prompt asks for.
        (monolayer, c), _ = curve_fit(
            lambda x, monolayer, c: monolayer * c * x / (1 - x) / (1 + (c - 1) * x),
            x[chosen],
            volume[chosen],
            [100, 1000],
            sigma=(volume**2 * (1 - x) / x)[chosen],
        )
        assert c > 0
        assert volume[0] < monolayer < volume[chosen][-1]
    return {
        "bet_area_m2_g": 4.353 * monolayer,
        "max_relative_pressure": x[chosen][-1],
        "pore_volume_cm3_g": 0.001547 * float(PchipInterpolator(x, volume)(0.95)),
    }


def test_bet_nonlinear_fit_agrees():
    assert not failed("bet_surface_area", bet())


def test_bet_traps():
    assert failed("bet_surface_area", bet(window=(0.05, 0.3))) == {"area", "fit_range"}
    assert failed("bet_surface_area", bet(grams=27.5581 - 27.4312)) == {"area", "pore_volume"}


def gpc(*, flow=0.8, universal=True, baseline=True):
    """Fits two Gaussians on a slope to the trace, and integrates the fitted distribution."""
    time, signal = columns("gpc_molar_mass/chromatogram.csv")
    mass, volume = columns("gpc_molar_mass/standards.csv")
    if universal:
        sizes = 1.14e-4 * mass**1.716
        mass = [brentq(lambda m, size: 0.944e-4 * m**1.719 - size, 1, 1e8, args=(size,)) for size in sizes]
    calibration = theilslopes(np.log(mass), volume)

    def trace(t, offset, drift, *peaks):
        return offset + drift * t + sum(h * np.exp(-(((t - c) / w) ** 2)) for h, c, w in np.reshape(peaks, (2, 3)))

    time, signal = time[time < 23], signal[time < 23]
    fit, _ = curve_fit(trace, time, signal, [3, 0, 60, 17, 1, 10, 18.5, 1])
    assert np.std(signal - trace(time, *fit)) < 0.03
    weight = trace(time, 0, 0, *fit[2:]) if baseline else signal
    kg_mol = np.exp(calibration.intercept + calibration.slope * flow * time) / 1000
    below, total, above = (simpson(weight * kg_mol**power, x=time) for power in (-1, 0, 1))
    return {"mn_kg_mol": total / below, "mw_kg_mol": above / total, "dispersity": above * below / total**2}


def test_gpc_fitted_distribution_agrees():
    assert not failed("gpc_molar_mass", gpc())


@pytest.mark.parametrize(
    "slip",
    [{"flow": 1}, {"universal": False}, {"baseline": False}],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_gpc_traps(slip):
    assert failed("gpc_molar_mass", gpc(**slip)) >= {"mn", "mw"}
