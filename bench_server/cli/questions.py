"""`mat-bench list` and `mat-bench questions`."""

import argparse
import io
import sys
import tempfile
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from assay_core.errors import InvalidInput
from assay_core.paths import write_atomically
from assay_core.terminal import plain
from assay_core.validation import some_of
from bench_server.bank import Bank
from bench_server.blobs import Blobs
from bench_server.catalog import official_banks
from bench_server.cli import flags
from bench_server.selection import Selection

_ACTIONS = {
    "list": "print every question, and whether the file selects it",
    "validate": "check the file against the banks",
    "enable": "select these questions",
    "disable": "leave these questions out",
    "set-enabled": "select these questions and no others",
    "clear-enabled": "select every question that is not disabled",
}
_WITH_IDS = {"enable", "disable", "set-enabled"}


def add_list_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_selection_flags(parser)
    parser.set_defaults(command=list_selected)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION", dest="action")
    for name, text in _ACTIONS.items():
        action = actions.add_parser(name, help=text)
        if name in _WITH_IDS:
            action.add_argument("ids", nargs="+", metavar="ID")
        flags.add_bank_flags(action)
    parser.set_defaults(command=manage)


def list_selected(arguments: argparse.Namespace) -> None:
    _print(flags.selection(arguments).narrow(_read_banks(arguments)))


def manage(arguments: argparse.Namespace) -> None:
    file, banks = flags.selection_file(arguments), _read_banks(arguments)
    stored = Selection.read(file) if file.exists() or arguments.action == "validate" else Selection()
    ids = Selection.checked({"enabled_questions": getattr(arguments, "ids", [])}, "An id").enabled_questions
    selection = _changed(stored, arguments.action, ids)
    # Before anything is written, so that the file never holds a selection that `serve` would refuse.
    try:
        if arguments.action == "enable":
            # A disabled id that no bank has any longer can still be taken off the list.
            Selection(enabled_questions=[name for name in ids if name not in stored.disabled_questions]).narrow(banks)
        selected = {name for bank in selection.narrow(banks) for name in bank.questions}
    except InvalidInput:
        if arguments.action == "list":
            _print(banks)
        raise
    if selection != stored:
        _write(file, selection)
    if arguments.action == "list":
        _print(banks, selected)
        return
    print(f"{file} selects {len(selected)} of {sum(len(bank.questions) for bank in banks)} questions.")
    if arguments.action != "disable" and (still_out := [name for name in ids if name not in selected]):
        print(plain(f"Warning: still not selected: {some_of(still_out)}. See the file's filters."), file=sys.stderr)


def _write(file: Path, selection: Selection) -> None:
    """Keeps the file's comments, and the keys that no action changes."""
    editor, text = YAML(), io.StringIO()
    try:
        document = (editor.load(file) if file.exists() else None) or {}
    except YAMLError as error:
        raise InvalidInput(f"{file} cannot be edited: {error}") from None
    for key, names in selection.model_dump(include={"enabled_questions", "disabled_questions"}).items():
        if names != (document.get(key) or []):
            document[key] = names
    editor.dump(document, text)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(file, text.getvalue())


def _changed(stored: Selection, action: str, ids: list[str]) -> Selection:
    enabled, disabled = stored.enabled_questions, [name for name in stored.disabled_questions if name not in ids]
    if action == "disable":
        disabled += ids
    elif action == "enable" and enabled:
        enabled = enabled + ids
    elif action in {"set-enabled", "clear-enabled"}:
        enabled = ids
    lists = {"enabled_questions": enabled, "disabled_questions": disabled}
    return stored.model_copy(update={key: list(dict.fromkeys(names)) for key, names in lists.items()})


def _read_banks(arguments: argparse.Namespace) -> list[Bank]:
    with tempfile.TemporaryDirectory() as scratch:
        options = flags.bank_options(arguments, Path(scratch))
        banks = official_banks(options, Blobs(options.store_dir))
    for bank in banks:
        for problem in bank.problems:
            print(plain(f"Warning: {problem}"), file=sys.stderr)
    return banks


def _print(banks: list[Bank], selected: set[str] | None = None) -> None:
    questions = sorted((frozen.question for bank in banks for frozen in bank.questions.values()), key=lambda q: q.id)
    width = max((len(question.id) for question in questions), default=0)
    for question in questions:
        state = "" if selected is None else "enabled   " if question.id in selected else "disabled  "
        print(
            plain(f"{state}{question.id:<{width}}  {question.domain:<13}  {question.task_type:<31}  {question.intent}")
        )
    print(f"{len(questions)} question{'s' * (len(questions) != 1)}", file=sys.stderr)
