"""Runs one attempt. Every executor carries this, and nothing else."""

import asyncio
from collections.abc import AsyncGenerator, Callable

from assay_core.errors import AssayError
from assay_core.models.faults import SILENT
from assay_core.workspace import collect_artifacts
from control_plane.attempt.agents import load_agent
from control_plane.attempt.agents.base import AgentStopped, Attempt
from control_plane.attempt.clock import Clock
from control_plane.attempt.conversation import Conversation
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox import open_sandbox, with_agent, workspace_path
from control_plane.attempt.sandbox.base import SandboxFault
from control_plane.attempt.spec import AttemptSpec, Ending, Event, Outcome, PermitRequest
from control_plane.attempt.transcript import Transcript

Emit = Callable[[Event | PermitRequest], None]


async def run_attempt(spec: AttemptSpec) -> AsyncGenerator[Event | PermitRequest | Outcome, None]:
    """Yield the events as they happen, then one outcome. Closing the generator ends the attempt's processes."""
    events: asyncio.Queue[Event | PermitRequest | None] = asyncio.Queue()
    work = asyncio.create_task(_conduct(spec, events.put_nowait))
    work.add_done_callback(lambda _: events.put_nowait(None))
    try:
        while event := await events.get():
            yield event
        yield work.result()
    finally:
        if work.cancel():
            await asyncio.wait([work])


def compose_prompt(spec: AttemptSpec) -> str:
    workspace = workspace_path(AttemptFolder(spec.folder), spec.sandbox)
    sections = [spec.prompt.strip()]
    if spec.inputs:
        sections.append("\n".join(["Input files, relative to the workspace:", *(f"- {path}" for path in spec.inputs)]))
    sections.append(
        f"Leave every file that the task asks for in the workspace ({workspace}, your working directory), "
        "and give your final answer in your last message."
    )
    return "\n\n".join(sections)


async def _conduct(spec: AttemptSpec, emit: Emit) -> Outcome:
    clock = Clock(spec.timeout_seconds, 0 if spec.chat else sum(event.duration_ms or 0 for event in spec.history))
    conversation = Conversation(spec, clock, emit) if spec.follow_ups else None
    secret = spec.model.api_key if spec.model else None
    transcript = Transcript(conversation.observe if conversation else emit, secret, spec.history)
    folder = AttemptFolder(spec.folder)
    ending, error = Ending.FINISHED, None
    try:
        await _run_agent(spec, folder, transcript, clock, emit, conversation)
    except Exception as exception:  # noqa: BLE001 - whatever went wrong, the attempt has an outcome
        ending, reason = _explain(exception, spec, clock)
        error = transcript.clean(reason)
    transcript.cut_off_tool_calls()
    try:
        artifacts, omitted = await asyncio.to_thread(collect_artifacts, folder.workspace, spec.inputs, spec.prompt)
    except OSError as exception:
        artifacts, omitted = [], {}
        ending, error = Ending.FAULT, transcript.clean(f"The workspace cannot be read: {exception}")
    if error:
        transcript.notice(error)
    outcome = Outcome(
        ending=ending,
        answer=transcript.answer,
        error=error,
        num_turns=transcript.turns,
        usage=transcript.usage,
        tool_calls=list(transcript.tool_calls.values()),
        active_ms=clock.active_ms,
        artifacts=artifacts,
        omitted=omitted,
    )
    if conversation:
        await asyncio.to_thread(conversation.conclude, outcome)
    return outcome


async def _run_agent(
    spec: AttemptSpec,
    folder: AttemptFolder,
    transcript: Transcript,
    clock: Clock,
    emit: Emit,
    conversation: Conversation | None,
) -> None:
    if conversation:
        conversation.check_resumable()
    prompt = transcript.clean(compose_prompt(spec))
    sandbox = open_sandbox(folder, with_agent(spec.sandbox, spec.agent_folder, spec.agent_python))
    agent = await load_agent(spec.agent, spec.model.provider if spec.model else None)
    try:
        async with clock.running():
            await agent(Attempt(spec, prompt, sandbox, transcript, clock, emit, conversation))
    finally:
        await sandbox.close()


def _explain(exception: Exception, spec: AttemptSpec, clock: Clock) -> tuple[Ending, str]:
    if clock.ran_out_in_silence and spec.model:
        return Ending.OUTAGE, (
            f"{spec.model.model} {SILENT} for {clock.silent_seconds:.0f} s, until the time limit. "
            "If it needs that long for a reply, raise the limit."
        )
    if clock.expired:
        return Ending.TIMED_OUT, f"The agent reached its time limit of {spec.timeout_seconds:g} s."
    if isinstance(exception, AgentStopped):
        return exception.ending, str(exception)
    if isinstance(exception, SandboxFault | AssayError):
        return Ending.FAULT, str(exception)
    # The built-in agents are our code, so their exceptions say nothing about the model under test.
    return Ending.FAULT, f"The attempt could not be run: {type(exception).__name__}: {exception}"
