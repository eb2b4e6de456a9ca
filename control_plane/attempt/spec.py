"""What goes into an attempt and what comes out. All of it is JSON, so that an executor can carry it anywhere."""

import asyncio
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from assay_core.models.endpoint import ModelEndpoint
from assay_core.submission import ToolCall, TurnWork, Usage
from control_plane.attempt.sandbox.policy import SandboxPolicy


class Event(BaseModel):
    """One line of a transcript. Fields that do not apply to its kind stay None and are not written."""

    kind: Literal["user", "model_call", "thinking", "message", "tool_call", "tool_result", "notice", "restart"]
    time: float
    turn: int = 0
    text: str | None = None
    # The agent or sub-agent that acted, where a user's agent says so.
    author: str | None = None
    # Of a model call that the agent reported by itself, and that may not have gone to the campaign's model.
    model: str | None = None
    call_id: str | None = None
    tool_name: str | None = None
    args: dict[str, Any] | None = None
    succeeded: bool | None = None
    duration_ms: int | None = None
    usage: Usage | None = None
    # Of a model call, where its price is known.
    cost_usd: float | None = None
    # Of a model call: the whole reply as ADK holds it, signatures included, which is what a resume goes on from.
    reply: str | None = None
    # Of a notice that a model call failed, which has `succeeded` false: the wait that its endpoint asked for.
    retry_after: float | None = None
    # Of a user's message that opens a later turn of a scripted conversation: its number, from 2.
    user_turn: int | None = None


class AttemptSpec(BaseModel):
    attempt_id: str
    session_id: str
    # Laid out by `AttemptFolder`. The inputs are in place before the attempt starts.
    folder: Path
    prompt: str
    # The user's later turns. An agent learns each from `Attempt.next_turn`, and in no other way.
    follow_ups: list[str] = []
    # Paths relative to the workspace, such as `inputs/POSCAR`.
    inputs: list[str] = []
    # A key of `AGENTS`.
    agent: str = "adk"
    # What follows `adk:`, `cmd:` or `remote:`.
    agent_target: str | None = None
    # The campaign's copy of the agent's code, each file at its original absolute path below it. It may be moved.
    agent_folder: Path | None = None
    # The agent's own virtual environment. It is not copied, so every machine needs it at this path.
    agent_python: Path | None = None
    # From the agent's `.env`. Like the model's key, these are never stored.
    agent_variables: dict[str, str] = Field(default={}, repr=False)
    model: ModelEndpoint | None = None
    # Replaces the built-in agent's default instruction.
    instruction: str | None = None
    # The question's own Python solution; only the `reference` agent is given it.
    solution: str | None = None
    # What the `recorded` agent hands in.
    recorded_answer: str | None = None
    # Asks a remote agent for its quick mode.
    flash: bool = False
    max_turns: int = 50
    timeout_seconds: float = 600
    # How often one model call is repeated in place after an outage or a rate limit.
    model_retries: int = 6
    sandbox: SandboxPolicy = SandboxPolicy()
    # What was said and done before, in this workspace. A task goes on from there.
    history: list[Event] = []
    # A session, whose history ends with a person's message. The limits then hold for this run alone.
    chat: bool = False


class Ending(StrEnum):
    FINISHED = "finished"
    TURN_LIMIT = "turn_limit"
    CONTEXT_FULL = "context_full"
    REPLY_CUT = "reply_cut"
    TIMED_OUT = "timed_out"
    AGENT_CRASHED = "agent_crashed"
    # The model stayed down or rate-limited. The attempt can go on from where it is.
    OUTAGE = "outage"
    # The sandbox failed, or the model rejected a request: a fresh try may work.
    FAULT = "fault"
    # The process that ran the attempt is gone, which says nothing about the attempt.
    WORKER_LOST = "worker_lost"
    # A bad key, an unknown model or a spent quota: no try works until a person acts.
    MODEL_REFUSED = "model_refused"


# What the agent left by then is graded.
LIMITS = {Ending.TURN_LIMIT, Ending.CONTEXT_FULL, Ending.REPLY_CUT}


class PermitRequest(asyncio.Event):
    """Comes before each model call, which waits until this is set. It follows the events of the call before."""


class ReceiptRequest(PermitRequest):
    """Comes before a reply's tool calls. It costs nothing, so it is granted once the events before it are recorded."""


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
    # Of a conversation: the turns that were reached. Their files are among the artifacts.
    turns: list[TurnWork] = []
