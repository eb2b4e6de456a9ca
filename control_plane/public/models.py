"""A public benchmark as it is listed, and as a campaign records it."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, FiniteFloat, JsonValue, StringConstraints, model_validator

Name = Annotated[str, StringConstraints(min_length=1, max_length=200)]


class PublicBenchmark(BaseModel):
    task: str
    title: str
    description: str
    group: str
    tags: list[str]
    url: str | None
    samples: int | None
    # Where its data comes from, unless it ships with `inspect_evals`.
    downloads: list[str]
    # Of `download`, `Docker`, `internet`, `GPU` and `extra packages`.
    needs: list[str]
    # The extra of `inspect-evals` that it needs.
    extra: str | None


class PublicTask(BaseModel):
    task: Name
    # The task's own parameters, as with Inspect's `-T`.
    arguments: dict[Name, JsonValue] = {}
    # The first so many samples.
    limit: int | None = Field(default=None, ge=1, le=10**9)
    # Inspect's epochs. By default, the task's own.
    repeats: int | None = Field(default=None, ge=1, le=1000)
    # Which of a sample's scores is the attempt's. By default, the first.
    score: Name | None = None
    # The values of that score that stand for 0 and for 1.
    scale: tuple[FiniteFloat, FiniteFloat] = Field(default=(0, 1))

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.scale[0] == self.scale[1]:
            raise ValueError("The two ends of the scale must differ")
        return self
