"""What the two servers say to each other about a question that is not published yet."""

from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from assay_core.protocol import Grade
from assay_core.submission import SubmissionMeta

# A proof's form holds the question's files and the submitted ones, each kind under a folder of its own.
QUESTION_FILES, SUBMITTED_FILES = "question/", "submitted/"


class Fault(BaseModel):
    line: int | None = None
    # Starts with the field's path.
    message: str


class CheckRequest(BaseModel):
    question_yaml: str
    # The paths of the files in the question's folder.
    files: list[str] = Field(default=[], max_length=1000)


class Check(BaseModel):
    faults: list[Fault] = []
    # The paths that it declares or that its references name, present or not.
    needed_files: list[str] = []
    # The bank that has a question with this id.
    taken_by: str | None = None


class ProofRequest(BaseModel):
    question: dict[str, Any]
    # Work that is known to be right. Without it, nothing can be altered either.
    source: SubmissionMeta | None = None


class Trial(BaseModel):
    kind: Literal["source", "empty", "idle", "altered"]
    label: str
    answer: str
    grade: Grade
    # The criteria whose key values were altered.
    aimed_at: list[str] = []

    @property
    def should_pass(self) -> bool:
        return self.kind == "source"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def surprises(self) -> list[str]:
        """The criteria whose verdict is not the one that a sound question gives."""
        verdicts = {name: result.passed for name, result in self.grade.criteria_results.items()}
        if self.should_pass:
            return [name for name, passed in verdicts.items() if passed is False]
        return [name for name in self.aimed_at if verdicts[name]] or [*verdicts] * all(verdicts.values())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def as_expected(self) -> bool | None:
        """None if that rests on a criterion that could not be judged."""
        if self.surprises:
            return False
        verdicts = [result.passed for result in self.grade.criteria_results.values()]
        return True if False in verdicts or None not in verdicts else None


class Leak(BaseModel):
    criterion_id: str
    # "the prompt", or an input's path.
    place: str
    value: str


class Proof(BaseModel):
    trials: list[Trial]
    leaks: list[Leak]
    # The criteria that no altered copy was aimed at.
    unaltered: list[str]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["sound", "flawed", "incomplete"]:
        outcomes = [trial.as_expected for trial in self.trials]
        if self.leaks or False in outcomes:
            return "flawed"
        return "sound" if all(outcomes) and any(trial.kind == "altered" for trial in self.trials) else "incomplete"
