"""What an agent hands in besides its files: the `meta` part of a submission."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, AliasChoices, BaseModel, Field, model_validator

from assay_core.paths import relative_path

MAX_ARTIFACTS = 100
MAX_ARTIFACT_BYTES = 25 * 2**20
MAX_META_BYTES = 32 * 2**20
MAX_USER_TURNS = 200

# The upper bound keeps sums inside SQLite's integers.
Count = Annotated[int, Field(ge=0, le=2**48)]


class _Reported(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_means_unreported(cls, raw: Any) -> Any:
        return {key: value for key, value in raw.items() if value is not None} if isinstance(raw, dict) else raw


class Usage(_Reported):
    """Token counts. `prompt_tokens` includes the cached ones, and `completion_tokens` the reasoning ones."""

    prompt_tokens: Count = 0
    completion_tokens: Count = 0
    total_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    reasoning_tokens: Count = 0

    @model_validator(mode="before")
    @classmethod
    def _from_anthropic_names(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or not raw.keys() & _AnthropicUsage.model_fields.keys():
            return raw
        theirs = _AnthropicUsage.model_validate(raw)
        return {
            "prompt_tokens": theirs.input_tokens + theirs.cache_read_input_tokens + theirs.cache_creation_input_tokens,
            "completion_tokens": theirs.output_tokens,
            "cache_read_tokens": theirs.cache_read_input_tokens,
            "cache_write_tokens": theirs.cache_creation_input_tokens,
            **raw,
        }

    @model_validator(mode="after")
    def _fill_total(self) -> Self:
        self.total_tokens = self.total_tokens or self.prompt_tokens + self.completion_tokens
        return self

    def __add__(self, other: Self) -> Self:
        return self.model_copy(update={name: count + vars(other)[name] for name, count in vars(self).items()})


class _AnthropicUsage(_Reported):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0


class ToolCall(_Reported):
    step: int = 1
    call_index: int = 0
    tool_name: str
    args: dict[str, Any] = Field(default={}, validation_alias=AliasChoices("args", "tool_args"))
    observation_excerpt: str = ""
    succeeded: bool = True


class _Work(_Reported, coerce_numbers_to_str=True):
    answer: str = ""
    num_turns: Count = 0
    usage: Usage = Field(default_factory=Usage)
    tool_calls: list[ToolCall] = []
    # Time that the agent worked. Believed only from the bank's owner, or a token that the operator trusts.
    active_ms: Count | None = None
    # The agent was stopped by a limit, so the answer may be cut short.
    truncated: bool = False


class TurnWork(_Work):
    """What the agent did between one of the user's turns and the next."""

    # The workspace as it was when the turn ended: each path, with the name of the submitted file that has its content.
    files: dict[Annotated[str, AfterValidator(relative_path)], str] = Field(default={}, max_length=MAX_ARTIFACTS)


class SubmissionMeta(_Work):
    is_error: bool = False
    run_status: str = ""
    # Of a conversation: every turn that was reached, in order.
    turns: list[TurnWork] = Field(default=[], max_length=MAX_USER_TURNS, exclude_if=lambda turns: not turns)
    # No model was called, so 0 turns and 0 tokens are true figures, and not missing ones.
    no_model: bool = False

    @property
    def timed_out(self) -> bool:
        return self.run_status.strip().lower() == "timeout"


class ScriptOutput(SubmissionMeta):
    """The output file of an agent that is a script."""

    model_name: str | None = None
