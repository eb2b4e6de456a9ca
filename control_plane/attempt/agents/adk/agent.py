"""An ADK `LlmAgent` with the sandbox's tools, run by ADK's `Runner` in a session of its own."""

import asyncio
from contextlib import aclosing
from functools import cache, lru_cache

from google.adk.agents.llm_agent import LlmAgent
from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.agents.run_config import RunConfig
from google.adk.events.event import Event
from google.adk.features import FeatureName, override_feature_enabled
from google.adk.runners import Runner
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.telemetry.context import TelemetryConfig
from google.genai import types

from assay_core.errors import InvalidInput
from assay_core.models.calls import prepare_provider
from assay_core.models.endpoint import ModelEndpoint
from control_plane.attempt.agents.adk.current import current_attempt
from control_plane.attempt.agents.adk.history import AGENT, conversation, user_content
from control_plane.attempt.agents.adk.instructions import DEFAULT_INSTRUCTION
from control_plane.attempt.agents.adk.rehearsal import rehearse
from control_plane.attempt.agents.adk.tools import answer_unknown_tool, sandbox_tools
from control_plane.attempt.agents.adk.turns import REPLY_CUT, RecordedModel
from control_plane.attempt.agents.base import Agent, AgentStopped, Attempt
from control_plane.attempt.spec import Ending

CHAT_INSTRUCTION = (
    "You work with a researcher, in a Linux sandbox. Use the tools to look at files and to compute results, "
    "and check them before you reply. `python` has numpy, scipy and pymatgen. "
    "The files that the researcher uploads are in `inputs/`. Leave the files that you make in the working directory."
)
_BROKEN_CALL_REPLY = "Your last tool call could not be read. Call one of your tools again, with valid JSON arguments."
_BROKEN_CALLS = (types.FinishReason.MALFORMED_FUNCTION_CALL, types.FinishReason.UNEXPECTED_TOOL_CALL)
_APP = "assay"


def create(provider: str | None) -> Agent:
    # Nothing changes an event once it is in a session, so ADK need not copy each.
    override_feature_enabled(FeatureName.IN_MEMORY_SESSION_SERVICE_LIGHT_COPY, True)
    if provider:
        prepare_provider(provider)
    asyncio.run(rehearse(sandbox_tools()))
    return _run


async def _run(attempt: Attempt) -> None:
    spec = attempt.spec
    if spec.model is None:
        raise InvalidInput("The adk agent needs a model. Name one, such as openai/NAME.")
    current_attempt.set(attempt)
    runner = _runner(spec.model)
    sessions = runner.session_service
    session = await sessions.create_session(app_name=_APP, user_id=_APP, session_id=spec.session_id)
    try:
        *earlier, last = conversation(attempt)
        for step in earlier:
            await sessions.append_event(session, step)
        if last.content and last.author == "user":
            last = await _converse(runner, session.id, last.content)
        elif last.finish_reason == types.FinishReason.MAX_TOKENS:
            raise AgentStopped(Ending.REPLY_CUT, REPLY_CUT)
        while message := await _response_to(last, attempt):
            last = await _converse(runner, session.id, user_content(message))
    finally:
        await sessions.delete_session(app_name=_APP, user_id=_APP, session_id=session.id)


async def _response_to(last: Event, attempt: Attempt) -> str | None:
    """What is said to an agent that has stopped, if anything."""
    if last.error_code in _BROKEN_CALLS:
        attempt.transcript.user(_BROKEN_CALL_REPLY)
        return _BROKEN_CALL_REPLY
    if last.error_code:
        attempt.transcript.notice(f"The model's last reply was empty: {last.error_message or last.error_code}")
    return await attempt.next_turn()


async def _converse(runner: Runner, session_id: str, message: types.Content) -> Event:
    """Send a message, let the agent work until it stops, and return ADK's last event."""
    # The turn limit is ours; ADK's own would end a run at 500 calls.
    config = RunConfig(max_llm_calls=0, telemetry=_telemetry())
    run = runner.run_async(user_id=_APP, session_id=session_id, new_message=message, run_config=config)
    async with aclosing(run):
        events = [event async for event in run]
    return events[-1] if events else Event(author=_APP)


@cache
def _telemetry() -> TelemetryConfig:
    """Given none, ADK reads one from the environment several times a turn."""
    return TelemetryConfig()


@lru_cache(maxsize=64)
def _runner(endpoint: ModelEndpoint) -> Runner:
    agent = LlmAgent(
        name=AGENT,
        model=RecordedModel(model=endpoint.name, endpoint=endpoint),
        instruction=_instruction,
        tools=[*sandbox_tools()],
        on_tool_error_callback=answer_unknown_tool,
        disallow_transfer_to_parent=True,
        disallow_transfer_to_peers=True,
    )
    return Runner(app_name=_APP, agent=agent, session_service=InMemorySessionService())


def _instruction(context: ReadonlyContext) -> str:
    """Given as a function, since ADK reads braces in a plain instruction as variables."""
    spec = current_attempt.get().spec
    return spec.instruction or (CHAT_INSTRUCTION if spec.chat else DEFAULT_INSTRUCTION)
