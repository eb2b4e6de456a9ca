"""What a user can choose about an import, and what it reports."""

from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from assay_core.question import Domain


class Kind(StrEnum):
    AUTO = "auto"
    NUMBER = "number"
    CHOICE = "choice"
    TEXT = "text"
    JUDGE = "judge"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class Columns(BaseModel):
    """The column for each role. One that is left out is guessed, and an empty one is not used."""

    model_config = ConfigDict(extra="forbid")

    question: str | None = None
    answer: str | None = None
    id: str | None = None
    context: str | None = None
    recorded: str | None = None
    # One column that holds all of a question's options, or one column for each.
    choices: list[str] | None = Field(default=None, max_length=26)


class ImportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^\P{Cc}*$")] = ""
    columns: Columns = Field(default_factory=Columns)
    verifier: Kind = Kind.AUTO
    # A share of the expected value.
    tolerance: float | None = Field(default=None, ge=0, lt=1)
    decimal: DecimalMark | None = None
    domain: Domain = Domain.AGNOSTIC
    sheet: str | None = None
    header_row: int | None = Field(default=None, ge=1)
    skip_incomplete: bool = False
    judge_context: bool = True


class Skipped(BaseModel):
    place: str
    reason: str


class Sample(BaseModel):
    place: str
    prompt: str
    expected: str
    verifier: Kind


class Report(BaseModel):
    name: str
    available_columns: list[str]
    sheets: list[str]
    columns: Columns
    # The first rows as they were read, each cell cut short.
    first_rows: list[list[str]]
    rows: int
    questions: int = 0
    verifiers: dict[Kind, int] = {}
    recorded_answers: int = 0
    needs_judge: bool = False
    samples: list[Sample] = []
    skipped: list[Skipped] = []
    notes: list[str] = []
    # Why no bank can be made with these options. Only a preview has one.
    problem: str | None = None


class Published(Report):
    bank_id: str
    # Every question has it, so it finds them in the catalog.
    tag: str
    # The campaign that grades the recorded answers, or why it could not start.
    campaign_id: str | None = None
    campaign_error: str | None = None
