"""A campaign at a glance: its attempts by verdict, its score by kind of question, its failures by cause."""

from typing import Literal

from pydantic import BaseModel, Field

from control_plane.campaigns.states import Cause, Verdict

Facet = Literal["domain", "capability", "difficulty"]


class Slice(BaseModel):
    name: str
    attempts: int
    scored: int
    # Over the questions with a score, each question's repeats averaged first.
    mean_score: float | None


class Failure(BaseModel):
    # None for an answer that was graded and did not pass.
    cause: Cause | None
    attempts: int
    # The commonest messages, with how many attempts have each.
    errors: dict[str, int]


class Overview(BaseModel):
    by_verdict: dict[Verdict, int]
    breakdowns: dict[Facet, list[Slice]]
    failures: list[Failure]


class AttemptFilter(BaseModel):
    verdict: Verdict | None = None
    cause: Cause | None = None
    # Those that ended without passing, and were not cancelled.
    failed: bool = False
    # Part of the question's id.
    q: str = Field(default="", max_length=200)
