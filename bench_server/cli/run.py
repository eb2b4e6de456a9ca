"""`mat-bench run`."""

import argparse
import asyncio
import shutil
import sys
import tempfile
import time
from pathlib import Path

from assay_core.errors import InvalidInput
from assay_core.terminal import plain
from bench_server.blobs import Blobs
from bench_server.cli import flags
from bench_server.offline.records import RECORDS_FILE, Record
from bench_server.offline.report import headline, write_report
from bench_server.offline.script_agent import ScriptAgent


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    return name, value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--agent", required=True, metavar="SCRIPT", help="called as SCRIPT WORKSPACE PROMPT_FILE OUTPUT_FILE")
    add("--agent-env", nargs="+", action="extend", default=[], type=_assignment, metavar="K=V", help="for the script")
    add("--output-dir", type=flags.path, metavar="DIR", help="default: runs/run_<time>")
    add("--timeout", type=flags.positive, default=600, metavar="S", help="seconds a question (default: %(default)s)")
    add("--mode", choices=["direct", "planner"], default="direct", help="recorded, and given as MAT_BENCH_MODE")
    add("--skip-grading", action="store_true", help="only run the script")
    add("--report", action="store_true", help="also write the files that `mat-bench grade` writes")
    add("-j", "--jobs", type=flags.positive, default=1, metavar="N", help="questions at once (default: %(default)s)")
    flags.add_selection_flags(parser)
    flags.add_grading_flags(parser)
    parser.set_defaults(command=run)


def run(arguments: argparse.Namespace) -> int:
    from bench_server.offline.batch import run_batch

    script = Path(arguments.agent).expanduser()
    program = shutil.which(script.absolute() if script.exists() else arguments.agent)
    if not program:
        fix = f"Run `chmod +x {script}`." if script.exists() else "Correct --agent."
        raise InvalidInput(f"{arguments.agent} is not a program that can be run. {fix}")
    folder = (arguments.output_dir or Path("runs", time.strftime("run_%Y%m%d_%H%M%S"))).absolute()
    if (folder / RECORDS_FILE).exists():
        raise InvalidInput(f"{folder} holds the results of another run. Choose another --output-dir.")
    variables = flags.environment(arguments)
    options = flags.grading_options(arguments, folder, variables)
    agent = ScriptAgent(program, variables | dict(arguments.agent_env), arguments.mode, arguments.timeout)
    # The banks' solutions and private files stay out of the folder that the script works in and people share.
    with tempfile.TemporaryDirectory() as scratch:
        blobs, grade = Blobs(Path(scratch)), not arguments.skip_grading
        records = asyncio.run(run_batch(options, blobs, agent, _say, jobs=arguments.jobs, grade=grade))
    print(f"{headline(records)}\nResults: {folder / RECORDS_FILE}")
    if arguments.report:
        print(f"Report: {write_report(records, folder)}")
    return int(any(record.run_status == "grading_error" for record in records))


def _say(news: Record | str) -> None:
    if isinstance(news, Record):
        score = "no score" if news.score is None else f"score {news.score:.3f}"
        news = f"{news.question_id}: {news.run_status}, {score}{f' ({news.error})' if news.error else ''}"
    print(plain(news), file=sys.stderr, flush=True)
