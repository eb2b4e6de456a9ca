"""What a sandbox allows. It is JSON, so that a campaign records it and an executor carries it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveInt

Backend = Literal["bubblewrap", "landlock", "unconfined"]


def _absolute(path: Path) -> Path:
    path = path.expanduser()
    if not path.is_absolute() or ".." in path.parts:
        raise ValueError(f"{path} must be an absolute path without '..'")
    return path


HostPath = Annotated[Path, AfterValidator(_absolute)]


class Limits(BaseModel):
    """Sizes are in MiB."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    memory_mb: PositiveInt = 16384
    # Threads count as processes.
    processes: PositiveInt = 1024
    file_size_mb: PositiveInt = 16384
    # A command that prints more is stopped, since reading on would slow the worker's other attempts.
    output_mb: PositiveInt = 256


class SandboxPolicy(BaseModel):
    backend: Backend = "bubblewrap"
    network: bool = False
    limits: Limits = Limits()
    # An operator's tools, shown read-only at their own path.
    mounts: list[HostPath] = []
    # Folders put first on PATH.
    path: list[HostPath] = []
    # Host paths that stay out of sight even where they lie inside a folder that the sandbox shows.
    hidden: list[Path] = []
