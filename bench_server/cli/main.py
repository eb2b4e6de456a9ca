"""`mat-bench`. It uses argparse, as the original's flags take several values each."""

import argparse
import io
import os
import sys

from assay_core.errors import AssayError
from assay_core.terminal import plain
from bench_server.cli import credentials, questions, report, run, serve


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mat-bench", description="Host question banks and grade submissions.")
    add = parser.add_subparsers(required=True, metavar="COMMAND").add_parser
    serve.add_arguments(add("serve", help="run the benchmark server"))
    credentials.add_token_arguments(add("token", help="print a new API token of a server's store"))
    credentials.add_reset_arguments(add("reset-password", help="give an account a new password, and print it"))
    questions.add_list_arguments(add("list", help="print the selected questions"))
    questions.add_arguments(add("questions", help="manage the selection file"))
    run.add_arguments(add("run", help="run a script on each question, and grade what it leaves"))
    report.add_arguments(add("grade", help="add up a file of results"), prefix="")
    report.add_arguments(add("report", help="the same, into files named interim_*"), prefix="interim_")
    return parser


def main() -> None:
    arguments = build_parser().parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Questions hold Å and Greek letters, which not every terminal's encoding has.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(arguments.command(arguments))
    except BrokenPipeError:
        # As after `| head`. Python would report it again when it flushes at exit.
        os._exit(0)
    except (AssayError, OSError) as error:
        sys.exit(plain(f"Error: {error}"))
    except KeyboardInterrupt:
        sys.exit(130)
