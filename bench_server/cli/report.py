"""`mat-bench grade` and `mat-bench report`."""

import argparse
from pathlib import Path

from assay_core.errors import InvalidInput
from assay_core.paths import write_atomically
from bench_server.cli import flags
from bench_server.offline.records import RECORDS_FILE, read_records
from bench_server.offline.report import headline, write_report


def add_arguments(parser: argparse.ArgumentParser, prefix: str) -> None:
    parser.add_argument("file", type=flags.path, help="results, one JSON object a line, as `mat-bench run` writes")
    parser.add_argument("--output-dir", type=flags.path, metavar="DIR", help="default: the file's folder")
    parser.add_argument("--prefix", default=prefix, help="the start of each file's name")
    parser.set_defaults(command=run)


def run(arguments: argparse.Namespace) -> None:
    records = read_records(arguments.file)
    folder: Path = arguments.output_dir or arguments.file.parent
    copy = folder / f"{arguments.prefix}{RECORDS_FILE}"
    # The file itself is left alone, as a run may still be adding to it.
    if not (copy.exists() and copy.samefile(arguments.file)):
        if copy.exists() and not arguments.prefix and not arguments.output_dir:
            raise InvalidInput(f"{copy} holds other results, and would be replaced. Add --output-dir or --prefix.")
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(copy, "".join(record.line() for record in records))
    report = write_report(records, folder, arguments.prefix)
    print(f"{headline(records)}\nReport: {report}")
