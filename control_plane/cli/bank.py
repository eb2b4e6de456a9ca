"""`assay bank check`."""

import os
import tempfile
from pathlib import Path

from assay_core.terminal import plain
from control_plane.home import Home
from control_plane.server import Expected, run_control_plane


async def check(folder: Path, *, as_json: bool) -> int:
    from control_plane.bank_check import check_bank

    # A home of its own, with no judge and no other server: a check costs nothing and leaves nothing behind.
    for name in [name for name in os.environ if name.startswith("MAT_BENCH_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="assay-") as scratch:
        async with run_control_plane(Home(Path(scratch)), expected=Expected("reference")) as plane:
            report = await check_bank(plane.services, folder)
    if as_json:
        print(report.model_dump_json())
    else:
        for finding in report.findings:
            print(plain(f"{finding.file}{f':{finding.line}' if finding.line else ''}: {finding.message}"))
        solved, problems = sum(question.solved for question in report.questions), len(report.findings)
        print(f"Questions loaded: {len(report.questions)}. Solutions run: {solved}. Problems: {problems}.")
    return int(bool(report.findings))
