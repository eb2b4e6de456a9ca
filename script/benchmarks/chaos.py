"""Runs a campaign through SIGKILLs of its processes and a model that fails one call in five, and prints the figures."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.reliability.chaos import run_chaos

if __name__ == "__main__":
    if not __debug__:
        sys.exit("The checks are assertions. Run this without -O.")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory(prefix="assay-chaos-") as scratch:
        for name, figure in run_chaos(Path(scratch), **vars(parser.parse_args())).items():
            print(f"{name:<45}{figure:>8,}")
