"""Flags that several commands share, and the options that they make."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from dotenv import dotenv_values

from assay_core.errors import InvalidInput
from bench_server.judges import configured_judges
from bench_server.options import Options
from bench_server.selection import Filters, Selection

DEFAULT_STORE = Path("~/.matbench")
DEFAULT_SELECTION_FILE = DEFAULT_STORE / "questions.yaml"
CHECKCIF_URL = "https://checkcif.iucr.org/cgi-bin/checkcif_hkl.pl"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def path(text: str) -> Path:
    return Path(text).expanduser()


def add_several(parser: argparse._ActionsContainer, flag: str, metavar: str, text: str, kind: type = str) -> None:
    parser.add_argument(flag, nargs="+", action="extend", default=[], type=kind, metavar=metavar, help=text)


def add_store_flag(parser: argparse.ArgumentParser) -> None:
    help_text = "database, files and logs (default: %(default)s)"
    parser.add_argument("--store-dir", type=path, default=str(DEFAULT_STORE), metavar="DIR", help=help_text)


def add_bank_flags(parser: argparse.ArgumentParser) -> None:
    add_several(parser, "--question-bank-dir", "DIR", "the banks (default: the starter bank)", Path)
    parser.add_argument("--with-starter-bank", action="store_true", help="take the starter bank beside them")
    help_text = f"a selection file (default: {DEFAULT_SELECTION_FILE}, if it exists)"
    parser.add_argument("--question-config", type=path, metavar="FILE", help=help_text)


def add_selection_flags(parser: argparse.ArgumentParser) -> None:
    add_bank_flags(parser)
    group = parser.add_argument_group("selection", "Every include filter must hold; any exclude filter leaves out.")
    add_several(group, "--questions", "ID", "only these questions")
    add_several(group, "--exclude-questions", "ID", "not these questions")
    for name in Filters.model_fields:
        flag, every = name.replace("_", "-"), "all" if name == "tags" else "one"
        add_several(group, f"--{flag}", "NAME", f"only questions with {every} of these")
        add_several(group, f"--exclude-{flag}", "NAME", "no question with any of these")
    group.add_argument("--limit", type=int, metavar="N", help="the first N, by id, of those that remain")


def add_grading_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("grading").add_argument
    add("--llm-judge", action="append", default=[], metavar="PROVIDER/MODEL", help="a judge; repeat it for a jury")
    add("--env-file", type=path, metavar="FILE", help="variables that the environment lacks (default: .env)")
    for flag, default, text in (
        ("--grading-workers", Options.grading_workers, "submissions graded at once"),
        ("--parallel-checklist-workers", Options.parallel_checklist_workers, "criteria put to the jury at once"),
        ("--verifier-timeout", Options.verifier_timeout, "seconds for one criterion"),
    ):
        add(flag, type=positive, default=default, metavar="N", help=f"{text} (default: %(default)s)")
    checkcif = "let checkcif_no_a_alerts send submitted files to the IUCr's service, or to URL"
    add("--enable-checkcif", nargs="?", const=CHECKCIF_URL, metavar="URL", help=checkcif)


def environment(arguments: argparse.Namespace) -> dict[str, str]:
    if arguments.env_file and not arguments.env_file.exists():
        raise InvalidInput(f"There is no file {arguments.env_file}. Correct --env-file.")
    stored = dotenv_values(arguments.env_file or ".env", encoding="utf-8-sig")
    return {name: value for name, value in stored.items() if value is not None} | os.environ


def selection_file(arguments: argparse.Namespace) -> Path:
    return arguments.question_config or DEFAULT_SELECTION_FILE.expanduser()


def selection(arguments: argparse.Namespace) -> Selection:
    given = vars(arguments)
    flags = {
        "enabled_questions": arguments.questions,
        "disabled_questions": arguments.exclude_questions,
        "include": {name: given[name] for name in Filters.model_fields},
        "exclude": {name: given[f"exclude_{name}"] for name in Filters.model_fields},
        "limit": arguments.limit,
    }
    file = selection_file(arguments)
    stored = Selection.read(file) if arguments.question_config or file.exists() else Selection()
    return stored.overridden_by(Selection.checked(flags, "A filter"))


def bank_options(arguments: argparse.Namespace, store_dir: Path) -> Options:
    folders = [folder.expanduser() for folder in arguments.question_bank_dir]
    return Options(store_dir=store_dir, bank_dirs=folders, with_starter_bank=arguments.with_starter_bank)


def grading_options(arguments: argparse.Namespace, store_dir: Path, variables: dict[str, str]) -> Options:
    return replace(
        bank_options(arguments, store_dir),
        selection=selection(arguments),
        judges=configured_judges(arguments.llm_judge, variables),
        grading_workers=arguments.grading_workers,
        parallel_checklist_workers=arguments.parallel_checklist_workers,
        verifier_timeout=arguments.verifier_timeout,
        checkcif_url=arguments.enable_checkcif,
    )
