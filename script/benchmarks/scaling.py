"""Workload W with many attempts at once, and at ten times its size."""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import fmean

from common import Measured, instant_model
from throughput import run_assay

CALLS = 3


def run(scratch: str, url: str, questions: int, parallel: int) -> Measured:
    return run_assay(Path(tempfile.mkdtemp(dir=scratch)), url, questions, parallel)


def many_at_once(scratch: str, parallel: int, delay: float, waves: int) -> None:
    few = parallel // 8
    with instant_model(f"--delay={delay}") as url:
        narrow, wide = run(scratch, url, 2 * few, few), run(scratch, url, waves * parallel, parallel)
    campaign = json.loads(wide.output)
    rate, ideal = waves * parallel / (campaign["finished_at"] - campaign["started_at"]), parallel / (CALLS * delay)
    each = (wide.peak_megabytes - narrow.peak_megabytes) / (parallel - few)
    print(f"{parallel} at once, {delay:g} s a call: {rate:.1f} attempts/s, {rate / ideal:.0%} of the ideal {ideal:.1f}")
    ends = sorted(attempt["updated_at"] for attempt in campaign["attempts"])
    cycle = (fmean(ends[-parallel:]) - fmean(ends[parallel : 2 * parallel])) / (waves - 2)
    print(f"From the second wave of attempts to the last: {CALLS * delay / cycle:.0%}")
    print(f"Peak memory {wide.peak_megabytes:.0f} MB, against {narrow.peak_megabytes:.0f} at {few}: {each:.2f} MB each")


def ten_times(scratch: str, questions: int) -> None:
    with instant_model() as url:
        small, large = (run(scratch, url, count, 32) for count in (questions, 10 * questions))
    print(
        f"{10 * questions:,} attempts against {questions:,}: {large.wall_seconds:.0f} s and {small.wall_seconds:.0f} s "
        f"({large.wall_seconds / small.wall_seconds:.2f}x), {large.peak_megabytes:.0f} MB and "
        f"{small.peak_megabytes:.0f} MB ({large.peak_megabytes / small.peak_megabytes:.2f}x)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["width", "length"])
    parser.add_argument("--parallel", type=int, default=256)
    parser.add_argument("--delay", type=float, default=2)
    parser.add_argument("--waves", type=int, default=8, help="attempts, in multiples of --parallel")
    parser.add_argument("--questions", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "length":
            many_at_once(scratch, options.parallel, options.delay, options.waves)
        if options.only != "width":
            ten_times(scratch, options.questions)


if __name__ == "__main__":
    main()
