"""The `evalhub` section of a `bank.yaml`: what helps an agent to choose benchmarks and to read their scores."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

TargetType = Literal["model", "agent", "inference_server"]


class PassCriteria(BaseModel):
    threshold: float = Field(allow_inf_nan=False)


class PrimaryScore(BaseModel):
    metric: str
    lower_is_better: bool = False


class ProviderGuidance(BaseModel, extra="forbid"):
    target_type: TargetType = "agent"
    summary: str = ""
    evaluates: list[str] = []
    hints: list[str] = []
    result_interpretation: list[str] = []
    complements: list[str] = []
    recommended_when: list[str] = []


class ScoreRange(BaseModel, extra="forbid"):
    range: str
    meaning: str


class BenchmarkGuidance(BaseModel, extra="forbid"):
    result_interpretation: str = ""
    score_ranges: list[ScoreRange] = []


class BenchmarkEntry(BaseModel):
    """A benchmark as a job or a collection names it."""

    id: str
    provider_id: str
    weight: Annotated[float, Field(ge=0, le=1e9)] | None = None
    parameters: dict[str, Any] | None = None
    primary_score: PrimaryScore | None = None
    pass_criteria: PassCriteria | None = None


class BenchmarkProfile(BaseModel, extra="forbid"):
    description: str | None = None
    pass_criteria: PassCriteria | None = None
    agent: BenchmarkGuidance | None = None


class OwnEntry(BenchmarkEntry, extra="forbid"):
    # Empty for the bank itself.
    provider_id: str = ""


class CollectionProfile(BaseModel, extra="forbid"):
    name: str
    description: str = ""
    category: str = "general"
    tags: list[str] = []
    pass_criteria: PassCriteria | None = None
    benchmarks: list[OwnEntry] = Field(min_length=1)


class BankProfile(BaseModel, extra="forbid"):
    """Its ids leave out the bank's own, so that the folder can be renamed."""

    tags: list[str] = []
    agent: ProviderGuidance = ProviderGuidance()
    # For each benchmark that has none of its own.
    pass_criteria: PassCriteria | None = None
    benchmarks: dict[str, BenchmarkProfile] = {}
    collections: dict[str, CollectionProfile] = {}
