import json
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import brentq, least_squares

STYRENE, ACRYLATE = 104.15, 128.17
BATCH_G, CONVERSION, TARGET = 200.0, 0.70, 0.30


def instantaneous(feed, ratios):
    styrene = feed * (ratios[0] * feed + 1 - feed)
    return styrene / (styrene + (1 - feed) * (ratios[1] * (1 - feed) + feed))


def remaining(feed, conversion, ratios):
    """The styrene fraction of the unreacted monomer: Skeist's equation, integrated in ln(1 - conversion)."""

    def drift(_, fraction):
        return np.log1p(-conversion) * (instantaneous(fraction, ratios) - fraction)

    return solve_ivp(drift, (0, 1), np.atleast_1d(feed), rtol=1e-9, atol=1e-12).y[:, -1]


def cumulative(feed, conversion, ratios):
    return (feed - (1 - conversion) * remaining(feed, conversion, ratios)) / conversion


def molar_mass(fraction):
    return fraction * STYRENE + (1 - fraction) * ACRYLATE


runs = np.genfromtxt("inputs/copolymerisations.csv", delimiter=",", names=True)
moles = runs["styrene_g"] / STYRENE + runs["butyl_acrylate_g"] / ACRYLATE
feeds = runs["styrene_g"] / STYRENE / moles
measured = runs["integral_aromatic"] / 5 / (runs["integral_aromatic"] / 5 + runs["integral_OCH2"] / 2)
conversions = runs["dry_polymer_g"] / molar_mass(measured) / moles

ratios = least_squares(lambda guess: cumulative(feeds, conversions, guess) - measured, [0.5, 0.5], diff_step=1e-5).x
feed = brentq(lambda guess: cumulative(guess, CONVERSION, ratios)[0] - TARGET, 0.01, 0.99)

result = {
    "r_styrene": ratios[0],
    "r_acrylate": ratios[1],
    "feed_styrene_mole_fraction": feed,
    "styrene_g": BATCH_G * feed * STYRENE / molar_mass(feed),
    "last_chains_styrene_mole_fraction": instantaneous(remaining(feed, CONVERSION, ratios)[0], ratios),
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
