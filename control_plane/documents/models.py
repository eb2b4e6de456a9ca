"""A batch of drafts, as it is asked for, stored and shown."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, computed_field

from assay_core.question import Domain
from control_plane.authoring.completions import ModelRequest
from control_plane.authoring.models import DraftStatus, Spent
from control_plane.campaigns.models import Dollars
from control_plane.errands import Errand

MAX_QUESTIONS = 100
DEFAULT_CAP_USD = 5

Guidance = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class PaidRequest(ModelRequest):
    guidance: Guidance = ""
    max_cost_usd: Dollars | None = Field(default=None, description=f"By default {DEFAULT_CAP_USD}.")


class BatchRequest(PaidRequest):
    count: int = Field(default=10, ge=1, le=MAX_QUESTIONS)
    domain: Domain = Domain.AGNOSTIC
    # Gives the agent the section that a question came from, as the input `source.txt`.
    attach_source: bool = True


class CriteriaRequest(PaidRequest):
    draft_ids: list[str] = Field(min_length=1, max_length=MAX_QUESTIONS)


class Plan(BaseModel):
    """What writing a batch takes, as it is known before any call."""

    # If every reply is usable, and if none is.
    calls: int
    max_calls: int
    # Null if the model has no price.
    max_cost_usd: float | None
    notes: list[str]


class Application(BaseModel):
    # Needed for criteria whose verdict is not `sound`.
    force: bool = False


class ReviewRequest(BaseModel):
    # `publish` approves first.
    action: Literal["approve", "publish", "delete"]
    # Each draft's id, with the `content_hash` that was reviewed.
    drafts: dict[str, str] = Field(min_length=1, max_length=MAX_QUESTIONS)
    # Needed for a draft that has a `doubt`.
    accept_doubts: bool = False


class Review(BaseModel):
    done: list[str] = []
    # By draft id, why it was left as it was.
    refused: dict[str, str] = {}


class Citation(BaseModel):
    file: str
    place: str
    quote: str


class Rejected(BaseModel):
    """A question that the model wrote, and that did not become a draft."""

    file: str
    question: str
    quote: str
    reason: str


class Probe(BaseModel):
    """An answer that the judges were given to try the criteria."""

    question_id: str
    kind: Literal["reference", "reworded", "wrong", "question repeated"]
    answer: str
    # Null if it could not be judged.
    passed: bool | None
    reasons: list[str]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def as_expected(self) -> bool | None:
        return None if self.passed is None else self.passed == (self.kind in {"reference", "reworded"})


class Criteria(BaseModel):
    texts: list[str]
    draft_ids: list[str]
    probes: list[Probe]
    applied: bool = False

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["sound", "flawed", "incomplete"]:
        outcomes = [probe.as_expected for probe in self.probes]
        return "flawed" if False in outcomes else "sound" if outcomes and all(outcomes) else "incomplete"


class Batch(Errand):
    files: list[str]
    model_name: str
    wanted: int
    plan: Plan
    # By draft id.
    citations: dict[str, Citation] = Field(default_factory=dict)
    rejected: list[Rejected] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    criteria: Criteria | None = None
    # On writing questions and criteria, and on the judges that tried the criteria.
    spent: Spent = Field(default_factory=Spent)


class Item(Citation):
    draft_id: str
    question_id: str | None
    status: DraftStatus
    content_hash: str
    prompt: str
    answer: str
    judged: bool
    validation_errors: list[str]
    # What to check before approving it.
    doubt: str | None


class BatchView(Batch):
    drafts: list[Item]
