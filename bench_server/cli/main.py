"""`mat-bench`. It uses argparse, as the original's flags take several values each."""

import argparse
import sys

from assay_core.errors import AssayError
from bench_server.cli import serve


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mat-bench", description="Host question banks and grade submissions.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    serve.add_arguments(commands.add_parser("serve", help="run the benchmark server"))
    return parser


def main() -> None:
    arguments = build_parser().parse_args()
    try:
        sys.exit(arguments.command(arguments))
    except (AssayError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
