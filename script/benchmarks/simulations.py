"""Coverage, false verdicts and power of the statistics, in seeded simulations. Prints the table of docs/comparing.md.

A script here cannot be named `statistics`: it would hide the standard library's module from all the others.
"""

import argparse
import itertools
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2]))

from tests.analysis.simulation import CASES, SHIFT, meets_targets, simulate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(
        "| Questions | Repeats | True score | Score covered | Difference covered | False verdicts "
        f"| Power at {SHIFT * 100:.0f} points |\n" + "|---" * 7 + "|"
    )
    met = True
    for row, cases in itertools.groupby(CASES, lambda case: case[:3]):
        rates = [simulate(case, options.trials, options.seed) for case in cases]
        cells = [" / ".join(f"{100 * rate:.1f}" for rate in column) for column in zip(*rates, strict=True)]
        print(f"| {' | '.join([*map(str, row), *cells])} |", flush=True)
        met &= all(meets_targets(one, options.trials) for one in rates)
    if not met:
        sys.exit("Missed: coverage of at least 93%, and at most 5% false verdicts.")


if __name__ == "__main__":
    main()
