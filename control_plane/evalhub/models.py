"""EvalHub's objects, under its field names."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, model_validator

from assay_core.bank_profile import BenchmarkEntry, BenchmarkGuidance, PassCriteria, PrimaryScore, ProviderGuidance
from control_plane.campaigns.models import ExperimentName, Label

MAX_BENCHMARKS = 100


class State(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    PARTIALLY_FAILED = "partially_failed"

    @property
    def ended(self) -> bool:
        return self not in {State.PENDING, State.RUNNING}


class Resource(BaseModel):
    id: str
    owner: str | None = None
    created_at: datetime | None = None
    updated_at: datetime | None = None


class Benchmark(BaseModel):
    # Unique among all providers.
    id: str
    provider_id: str
    name: str
    category: str
    description: str = ""
    url: str | None = None
    # Those that a job may choose as its primary score.
    metrics: list[str] = ["mean_score", "pass_rate"]
    tags: list[str] = []
    dataset_size: int | None = None
    primary_score: PrimaryScore = PrimaryScore(metric="mean_score")
    pass_criteria: PassCriteria | None = None
    agent: BenchmarkGuidance = BenchmarkGuidance()


class ProviderView(BaseModel):
    resource: Resource
    name: str
    title: str
    description: str = ""
    tags: list[str] = []
    benchmarks: list[Benchmark]
    agent: ProviderGuidance


class Collection(BaseModel):
    resource: Resource
    name: str
    category: str
    description: str = ""
    tags: list[str] = []
    pass_criteria: PassCriteria | None = None
    benchmarks: list[BenchmarkEntry]


class Auth(BaseModel):
    secret_ref: str


class ModelRef(BaseModel):
    name: Label = Field(description="A model or agent named in the settings, PROVIDER/NAME, `reference` or `noop`.")
    url: str = Field(default="", description="Its base URL. Leave it out for a model of the settings.")
    auth_secret: str | None = Field(default=None, description="The entry of the `models` setting that has the key.")
    auth: Auth | None = None
    parameters: dict[str, Any] | None = None


class RequestedBenchmark(BenchmarkEntry):
    test_data_ref: None = Field(default=None, description="Not supported: a benchmark brings its own data.")


class CollectionRef(BaseModel):
    id: str
    # Overrides for the collection's entries.
    benchmarks: list[RequestedBenchmark] | None = None


class Tag(BaseModel):
    key: str
    value: str


def _as_pairs(tags: Any) -> Any:
    return [{"key": key, "value": value} for key, value in tags.items()] if isinstance(tags, dict) else tags or []


class Experiment(BaseModel):
    name: ExperimentName | None = None
    # A map in MCP, and a list in REST.
    tags: Annotated[list[Tag], BeforeValidator(_as_pairs, json_schema_input_type=dict[str, str] | list[Tag])] = []
    artifact_location: str | None = None


class Submission(BaseModel):
    name: Label
    description: Annotated[str, StringConstraints(max_length=5000)] | None = None
    tags: list[Label] | None = None
    model: ModelRef
    benchmarks: Annotated[list[RequestedBenchmark], Field(max_length=MAX_BENCHMARKS)] | None = None
    collection: CollectionRef | None = None
    pass_criteria: PassCriteria | None = None
    experiment: Experiment | None = None
    custom: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _selects_one_way(self) -> Self:
        if bool(self.benchmarks) == bool(self.collection):
            raise ValueError("Give exactly one of `benchmarks` and `collection`")
        return self


class Part(BaseModel):
    """One benchmark of a job, with the rules that held when it was submitted."""

    id: str
    provider_id: str
    campaign_id: str
    weight: float
    primary_score: PrimaryScore
    threshold: float | None
    result_interpretation: str
    complements: list[str]


class Message(BaseModel):
    message: str
    message_code: str


class BenchmarkStatus(BaseModel):
    id: str
    provider_id: str
    benchmark_index: int
    campaign_id: str
    status: State
    attempts: int = 0
    finished_attempts: int = 0
    error_message: Message | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    # These two once it has ended.
    result_interpretation: str | None = None
    complements: list[str] | None = None


class JobStatus(BaseModel):
    state: State
    message: Message
    benchmarks: list[BenchmarkStatus]


class Test(BaseModel, serialize_by_alias=True, validate_by_name=True):
    threshold: float
    passed: bool = Field(validation_alias="pass", serialization_alias="pass")


class BenchmarkTest(Test):
    primary_score: float
    primary_score_metric: str


class JobTest(Test):
    score: float


class BenchmarkResult(BaseModel):
    id: str
    provider_id: str
    benchmark_index: int
    metrics: dict[str, float]
    # `campaign_id`, and the path of its `page`.
    artifacts: dict[str, str]
    test: BenchmarkTest | None = None


class Results(BaseModel):
    benchmarks: list[BenchmarkResult]
    test: JobTest | None = None
    mlflow_experiment_url: str | None = None


class Job(Submission):
    resource: Resource
    status: JobStatus
    results: Results | None = None


def on_wire(value: BaseModel) -> dict[str, Any]:
    """EvalHub's clients want an empty field left out, not null."""
    return value.model_dump(mode="json", exclude_none=True)
