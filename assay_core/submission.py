"""What an agent hands in besides its files: the `meta` part of a submission."""

from typing import Any, Self

from pydantic import BaseModel, NonNegativeInt

MAX_ARTIFACTS = 100
MAX_ARTIFACT_BYTES = 25 * 2**20


class Usage(BaseModel):
    """Token counts. `prompt_tokens` includes the cached ones."""

    prompt_tokens: NonNegativeInt = 0
    completion_tokens: NonNegativeInt = 0
    total_tokens: NonNegativeInt = 0
    cache_read_tokens: NonNegativeInt = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in self})


class ToolCall(BaseModel):
    step: int = 1
    call_index: int = 0
    tool_name: str
    args: dict[str, Any] = {}
    observation_excerpt: str = ""
    succeeded: bool = True
