"""What a campaign is asked to do, and what is recorded about it."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, AliasChoices, BaseModel, Field, StringConstraints, model_validator

from assay_core.submission import Usage
from control_plane.analysis.turns import TurnRates
from control_plane.attempt.agents.choice import AgentChoice, is_agent_name, parse_agent
from control_plane.attempt.sandbox.policy import HostPath
from control_plane.attempt.spec import Ending
from control_plane.campaigns.states import AttemptStatus
from control_plane.public.models import PublicTask
from control_plane.settings import Secret, Url

BASELINES = ("reference", "noop", "recorded")
MAX_ATTEMPTS = 1_000_000

Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Instruction = Annotated[str, StringConstraints(max_length=200_000)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
# It is part of a URL's path.
ExperimentName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=120, pattern=r"^\w[^/\\\p{C}]*$")]


def _distinct(question_ids: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, question_ids))))


def _known_agent(agent: str) -> str:
    if not is_agent_name(agent):
        parse_agent(agent)
    return agent


QuestionIds = Annotated[list[Annotated[str, StringConstraints(max_length=500)]], AfterValidator(_distinct)]


class Configuration(BaseModel):
    """Fixed when the campaign starts. It is stored and shown, so it holds no key."""

    # Tidied in the request, and not again each time that a campaign is read.
    question_ids: list[str] = []
    max_parallelism: int = Field(default=1, ge=1, le=10_000)
    max_turns: int = Field(default=50, ge=1, le=100_000)
    timeout_seconds: float = Field(default=600, ge=1, le=30 * 86_400)
    flash: bool = False
    # A request may also give a name from the `agents` setting. That is then kept in `named_agent`.
    agent: Annotated[str, StringConstraints(max_length=10_000), AfterValidator(_known_agent)] = "adk"
    named_agent: Label | None = None
    # The folder with the code of a `cmd:` agent.
    agent_folder: HostPath | None = None
    # The virtual environment of an `adk:DIR` or `cmd:` agent.
    agent_python: HostPath | None = None
    # Set by the control plane: a user's agent for which Assay calls no model.
    modelless: bool = False
    # The entry of the `models` setting that the model was chosen by.
    named_model: Label | None = None
    base_url: Url | None = None
    instruction: Instruction | None = None
    repeats: int = Field(default=1, ge=1, le=1000)
    network: bool = False
    # With no sandbox at all.
    unconfined: bool = False
    # In US dollars, for the agent and the judges together. Reaching it pauses the campaign.
    max_cost_usd: Dollars | None = None
    # Folders on the control plane's machine to take the questions from, in place of the catalog.
    banks: list[Path] = []
    # Set by the control plane: a task that Inspect runs, with its own agent, limits and scoring.
    public: PublicTask | None = Field(default=None, exclude_if=lambda task: task is None)

    @property
    def baseline(self) -> bool:
        return self.agent in BASELINES

    @property
    def choice(self) -> AgentChoice:
        return AgentChoice("inspect", self.public.task) if self.public else parse_agent(self.agent)

    @property
    def calls_model(self) -> bool:
        return not (self.baseline or self.modelless)


class Provenance(BaseModel):
    """Exactly what ran, as of the campaign's start."""

    agent: str
    # Null where Assay called none, as for a remote agent.
    model: str | None
    # Null where it is part of the agent's code.
    instruction: str | None
    # Null for a remote agent, and for a command that is an installed program.
    code_sha256: str | None
    python: str
    python_environment: Path | None = None
    packages: dict[str, str]
    # The names in the agent's `.env`, and a hash of those values that are no secrets.
    variables: list[str] = []
    variables_sha256: str | None = None
    limits: dict[str, int | float | None]
    isolated: bool


class Origin(BaseModel):
    """What an imported campaign was where it ran. It is shown, and nothing is ever reached by it."""

    campaign_id: str
    owner_id: str
    benchmark_url: str | None
    benchmark_session_id: str | None
    benchmark_run_ids: list[str]
    imported_at: float = 0


class Credentials(BaseModel):
    """A model key that comes with a request is held in memory for that campaign, and never stored."""

    api_key: Secret | None = Field(default=None, repr=False)


class Continuation(Credentials):
    # Replaces the spending cap if it is given. Null removes it.
    max_cost_usd: Dollars | None = None


class CampaignChange(BaseModel):
    """Only the fields that are given change."""

    label: Label | None = None
    experiment: ExperimentName | None = None
    # Every signed-in user may read it.
    shared: bool = False
    archived: bool = False


class CampaignRequest(Configuration, Credentials):
    question_ids: QuestionIds = []
    # The model that runs, as `provider/name`. A baseline has none; otherwise it defaults to `llm.model`.
    model_name: Label | None = None
    label: Label | None = None
    # The experiment to file it under, new or not.
    experiment: ExperimentName | None = None
    # Every question of `banks`, else of the catalog.
    all_questions: bool = False
    # Public benchmarks have a route of their own.
    public: None = Field(default=None, exclude=True)

    @model_validator(mode="after")
    def _selects_something(self) -> Self:
        if not self.question_ids and not self.all_questions:
            raise ValueError("The selection is empty. Name at least one question, or ask for all of them")
        return self


class Summary(BaseModel):
    attempts: int = 0
    scored: int = 0
    passed: int = 0
    # Over the questions with a score, each question's repeats averaged first.
    mean_score: float | None = None
    interval: tuple[float, float] | None = None
    questions: int = 0
    scored_questions: int = 0
    finished: int = 0
    truncated: int = 0
    by_status: dict[AttemptStatus, int] = {}
    usage: Usage = Field(default_factory=Usage)
    # The agent's. The judges' share stands apart.
    cost_usd: float | None = None
    judge_tokens: int = 0
    judge_cost_usd: float | None = None
    resumed: int = 0
    # Attempts in which a person has overridden a criterion.
    overridden: int = 0
    active_ms: int = 0
    # Pooled over the turns of the scored conversations. None if there is none.
    turns: TurnRates | None = None


class TaskPayload(BaseModel):
    prompt: str
    data_files: list[str]


class EarlierTry(BaseModel):
    """How an attempt stood when it was retried. Its spend is part of the attempt's."""

    status: AttemptStatus
    cause: str | None
    error: str | None
    usage: Usage
    cost_usd: float | None
    ended_at: float = Field(validation_alias=AliasChoices("ended_at", "updated_at"))


class Work(BaseModel):
    """What the agent left, in brief. Its tool calls stay in the attempt's folder."""

    ending: Ending
    answer: str
    num_turns: int
    num_events: int
    active_ms: int
    artifacts: list[str]
    omitted: dict[str, str]
