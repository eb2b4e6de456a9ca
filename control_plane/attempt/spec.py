"""What goes into an attempt and what comes out. All of it is JSON, so that an executor can carry it anywhere."""

from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from assay_core.models.endpoint import ModelEndpoint
from assay_core.submission import ToolCall, Usage
from control_plane.attempt.sandbox.policy import SandboxPolicy


class AttemptSpec(BaseModel):
    attempt_id: str
    session_id: str
    # Laid out by `AttemptFolder`. The inputs are in place before the attempt starts.
    folder: Path
    prompt: str
    # Paths relative to the workspace, such as `inputs/POSCAR`.
    inputs: list[str] = []
    agent: str = "adk"
    model: ModelEndpoint | None = None
    # Replaces the built-in agent's default instruction.
    instruction: str | None = None
    # The question's own Python solution; only the `reference` agent is given it.
    solution: str | None = None
    max_turns: int = 50
    timeout_seconds: float = 600
    # How often one model call is repeated in place after an outage or a rate limit.
    model_retries: int = 6
    sandbox: SandboxPolicy = SandboxPolicy()


class Event(BaseModel):
    """One line of a transcript. Fields that do not apply to its kind stay None and are not written."""

    kind: Literal["user", "model_call", "thinking", "message", "tool_call", "tool_result", "notice"]
    time: float
    turn: int = 0
    text: str | None = None
    call_id: str | None = None
    tool_name: str | None = None
    args: dict[str, Any] | None = None
    succeeded: bool | None = None
    duration_ms: int | None = None
    usage: Usage | None = None


class Ending(StrEnum):
    FINISHED = "finished"
    TURN_LIMIT = "turn_limit"
    CONTEXT_FULL = "context_full"
    REPLY_CUT = "reply_cut"
    TIMED_OUT = "timed_out"
    AGENT_CRASHED = "agent_crashed"
    # An outage, a rate limit, or a sandbox or worker fault: another try may work.
    FAULT = "fault"
    # A bad key, an unknown model or a spent quota: no try works until a person acts.
    MODEL_REFUSED = "model_refused"


class Outcome(BaseModel):
    ending: Ending
    answer: str = ""
    error: str | None = None
    num_turns: int = 0
    usage: Usage = Field(default_factory=Usage)
    tool_calls: list[ToolCall] = []
    # Time that the agent worked, without waiting for a model that asked us to back off.
    active_ms: int = 0
    # Regular files to submit, relative to the workspace, within the submission limits.
    artifacts: list[str] = []
    # Files that cannot be submitted, with the reason for each.
    omitted: dict[str, str] = {}
