"""Reads a bank's folder. Whatever is wrong with a question is reported by file and line, never passed over."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from assay_core.bounded_yaml import MAX_BYTES, YamlError, line_of, load_yaml
from assay_core.errors import InvalidInput
from assay_core.question import Question
from assay_core.validation import describe_error
from bench_server.blobs import Blobs
from bench_server.frozen import FrozenQuestion
from bench_server.grading.verifiers.registry import VERIFIERS, UnusableReference, build_verifier

STARTER_BANK = Path(__file__).with_name("starter_bank")
QUESTION_FILE = "question.yaml"
_QUESTION_FILES = "[Qq]uestion.y*ml"
SOLUTION_FILE = "solution.py"

Location = Sequence[str | int]


@dataclass(frozen=True)
class Problem:
    file: Path
    line: int | None
    question_id: str
    message: str
    # Otherwise the question loads, with a criterion that can never be graded.
    left_out: bool = True

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.summary}"

    @property
    def headline(self) -> str:
        return f"{self.question_id} {'is left out' if self.left_out else 'cannot be scored'}"

    @property
    def summary(self) -> str:
        return f"{self.headline}: {self.message}"


@dataclass
class Bank:
    bank_id: str
    folder: Path
    questions: dict[str, FrozenQuestion] = field(default_factory=dict)
    # The file that each question was read from.
    sources: dict[str, Path] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


class InvalidQuestion(Exception):
    def __init__(self, *faults: tuple[Location, str]) -> None:
        super().__init__("; ".join(message for _, message in faults))
        self.faults = faults


def load_bank(folder: Path, blobs: Blobs) -> Bank:
    if not folder.is_dir():
        raise InvalidInput(f"The bank {folder} is not a folder. A bank holds one folder per question.")
    bank = Bank(folder.resolve().name, folder)
    for file in sorted(folder.glob(f"*/{_QUESTION_FILES}")):
        if not file.parent.name.startswith("."):
            _load_file(bank, file, blobs)
    for file in sorted(folder.glob(f"*/*/{_QUESTION_FILES}")):
        # Inside a question's own folder it is a draft or a copy.
        if not file.parts[-3].startswith(".") and not any(file.parents[1].glob(_QUESTION_FILES)):
            advice = f"it lies one folder too deep. Move it up, or name {file.parents[1]} as a bank"
            bank.problems.append(Problem(file, None, file.parent.name, advice))
    return bank


def load_required_bank(folder: Path, blobs: Blobs) -> Bank:
    """For a folder that a person named: finding nothing there is their mistake, and they should hear of it."""
    bank = load_bank(folder, blobs)
    if not bank.questions and not bank.problems:
        hint = "Name its parent folder." if (folder / QUESTION_FILE).exists() else "Check the path."
        raise InvalidInput(f"The bank {folder} has no questions, which lie at <bank>/<folder>/{QUESTION_FILE}. {hint}")
    return bank


def _load_file(bank: Bank, file: Path, blobs: Blobs) -> None:
    try:
        with file.open("rb") as reader:
            source = reader.read(MAX_BYTES + 1)
        document = load_yaml(source)
    except (OSError, YamlError) as error:
        bank.problems.append(Problem(file, getattr(error, "line", None), file.parent.name, str(error)))
        return
    for root, raw in _questions_in(document):
        question_id = str(raw.get("id") or file.parent.name) if isinstance(raw, dict) else file.parent.name
        try:
            frozen, faults = freeze(raw, file.parent, blobs)
            if earlier := bank.sources.get(frozen.question.id):
                # As in the original, the last in path order wins.
                bank.problems.append(Problem(earlier, None, question_id, f"{file.parent.name} has the same id"))
            bank.questions[frozen.question.id] = frozen
            bank.sources[frozen.question.id] = file
            left_out = False
        except InvalidQuestion as invalid:
            faults, left_out = list(invalid.faults), True
        for location, message in faults:
            bank.problems.append(Problem(file, line_of(source, [*root, *location]), question_id, message, left_out))


def _questions_in(document: Any) -> Iterator[tuple[Location, Any]]:
    """One question, or the list that the oldest files hold."""
    if isinstance(document, dict) and isinstance(document.get("questions"), list) and document["questions"]:
        yield from ((("questions", index), raw) for index, raw in enumerate(document["questions"]))
    else:
        yield (), document


def freeze(raw: Any, folder: Path, blobs: Blobs) -> tuple[FrozenQuestion, list[tuple[Location, str]]]:
    """The question with its files stored, and its criteria that cannot be graded."""
    question = validate_question(raw)
    data = {
        file.path: _store(folder, file.path, blobs, ("data_files", index))
        for index, file in enumerate(question.data_files)
    }
    private: dict[str, str] = {}
    unusable: list[tuple[Location, str]] = []
    for index, criterion in enumerate(question.scoring_checklist):
        location = ("scoring_checklist", index)
        if criterion.verify not in VERIFIERS:
            raise InvalidQuestion(((*location, "verify"), f"there is no verifier {criterion.verify!r}"))
        try:
            verifier = build_verifier(criterion, question.reference_for(criterion))
            private |= {path: _store(folder, path, blobs, location) for path in verifier.question_files()}
        except UnusableReference as error:
            unusable.append((location, f"criterion {criterion.id}: {error}"))
    solution = _store(folder, SOLUTION_FILE, blobs, ()) if (folder / SOLUTION_FILE).exists() else None
    if solution and SOLUTION_FILE in data:
        solution = None  # a declared file is an input that happens to have this name
    frozen = FrozenQuestion(question=question, data=data, private=private, solution=solution)
    try:
        _ = frozen.version
    except ValueError as error:
        raise InvalidQuestion(((), f"it holds a value that is not text, a number or a list: {error}")) from None
    return frozen, unusable


def validate_question(raw: Any) -> Question:
    if not isinstance(raw, dict):
        raise InvalidQuestion(((), "a question is a mapping of fields, such as `id: my_question`"))
    try:
        return Question.model_validate(raw)
    except ValidationError as invalid:
        raise InvalidQuestion(*((error["loc"], describe_error(error)) for error in invalid.errors())) from None


def _store(folder: Path, name: str, blobs: Blobs, location: Location) -> str:
    path = (folder / name).resolve()
    # Questions may share a file through a link, but a link must not publish the rest of the disk.
    if not (path.is_relative_to(folder.resolve()) or path.is_relative_to(folder.parent.resolve())):
        raise InvalidQuestion((location, f"{name} is a link to a file outside the bank"))
    if path.match(_QUESTION_FILES):
        raise InvalidQuestion((location, f"{name} would give the references away"))
    if not os.path.isfile(path):  # noqa: PTH113 - before Python 3.14, Path.is_file raises for a name that is too long
        raise InvalidQuestion((location, f"its file {name} is missing"))
    try:
        reader = path.open("rb")
    except OSError as error:
        raise InvalidQuestion((location, f"its file {name} cannot be read: {error.strerror}")) from None
    with reader:
        return blobs.add(reader)
