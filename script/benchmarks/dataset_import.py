"""Imports a data set in each format, through the command and the REST routes. Exits with 1 if any takes 10 s."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
import openpyxl
from common import BIN, PLAIN_PATH, server

LIMIT_SECONDS = 10
HEADER = ["question", "answer", "options"]


def rows(count: int) -> list[list[str]]:
    kinds = [("{}.25 eV", ""), ("B", "fcc|bcc|hcp"), ("phase {}", ""), ("It anneals for {} hours and then cools.", "")]
    return [
        [f"What does the record of sample {n}, an alloy, say?", kinds[n % 4][0].format(n), kinds[n % 4][1]]
        for n in range(count)
    ]


def write(file: Path, table: list[list[str]]) -> None:
    records = [dict(zip(HEADER, row, strict=True)) for row in table]
    if file.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in [HEADER, *table]:
            book.active.append(row)
        book.save(file)
    elif file.suffix in (".csv", ".tsv"):
        with file.open("w", newline="") as text:
            csv.writer(text, delimiter="," if file.suffix == ".csv" else "\t").writerows([HEADER, *table])
    else:
        file.write_text(json.dumps(records) if file.suffix == ".json" else "\n".join(map(json.dumps, records)))


def timed(work, *arguments, **options):
    began = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - began, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--formats", nargs="+", default=["csv", "tsv", "xlsx", "json", "jsonl"])
    arguments, slowest = parser.parse_args(), 0.0
    with tempfile.TemporaryDirectory() as scratch:
        environment = {"PATH": PLAIN_PATH, "HOME": scratch, "ASSAY_HOME": f"{scratch}/home"}

        def assay(*words) -> str:
            return subprocess.check_output([BIN / "assay", *words], env=environment, text=True)

        with server([BIN / "assay", "serve", "--port", "0", "--bench-port", "0"], "/login", env=environment) as link:
            headers = {"Authorization": f"Bearer {assay('token', 'create').strip()}"}
            api = httpx2.Client(base_url=link.partition("/login")[0], headers=headers, timeout=600, trust_env=False)
            print(f"Seconds for {arguments.rows:,} rows\n\n| Format | Command | Preview | Download | Publish |")
            print("|---|---|---|---|---|")
            for suffix in arguments.formats:
                write(file := Path(scratch, f"as-{suffix}.{suffix}"), rows(arguments.rows))
                took, output = timed(assay, "import", file, "--out", Path(scratch, suffix), "--json")
                seconds, counts = [took], [json.loads(output)["questions"]]
                for route in ("preview", "download", "publish"):
                    took, reply = timed(api.post, f"/api/datasets/{route}", files={"f": (file.name, file.read_bytes())})
                    seconds.append(took)
                    reply.raise_for_status()
                counts.append(len(list(Path(scratch, suffix).glob("*/question.yaml"))))
                counts.append(len(list(Path(scratch, "home").rglob(f"{reply.json()['tag']}-*/question.yaml"))))
                if set(counts) != {arguments.rows}:
                    sys.exit(f"{suffix}: {counts} questions came of {arguments.rows} rows")
                print(f"| {suffix} | {' | '.join(f'{one:.1f}' for one in seconds)} |")
                slowest = max(slowest, *seconds)
    sys.exit(slowest >= LIMIT_SECONDS)


if __name__ == "__main__":
    main()
