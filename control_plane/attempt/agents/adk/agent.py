"""An ADK `LlmAgent` with the sandbox's tools, in a session of its own."""

from functools import lru_cache

from google.adk.events.event import Event
from google.adk.sessions.session import Session
from google.genai import types

from assay_core.errors import InvalidInput
from assay_core.models.calls import prepare_provider
from assay_core.models.endpoint import ModelEndpoint
from control_plane.attempt.agents.adk.current import current_attempt
from control_plane.attempt.agents.adk.flow import SandboxAgent
from control_plane.attempt.agents.adk.history import AGENT, conversation, user_content
from control_plane.attempt.agents.adk.instructions import DEFAULT_INSTRUCTION
from control_plane.attempt.agents.adk.tools import answer_unknown_tool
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
    if provider:
        prepare_provider(provider)
    return _run


async def _run(attempt: Attempt) -> None:
    spec = attempt.spec
    if spec.model is None:
        raise InvalidInput("The adk agent needs a model. Name one, such as openai/NAME.")
    current_attempt.set(attempt)
    agent = _agent(spec.model, spec.instruction or (CHAT_INSTRUCTION if spec.chat else DEFAULT_INSTRUCTION))
    session = Session(app_name=_APP, user_id=_APP, id=spec.session_id, events=conversation(attempt))
    last = session.events[-1]
    if last.content and last.author == "user":
        session.events.pop()
        last = await agent.converse(session, last.content)
    elif last.finish_reason == types.FinishReason.MAX_TOKENS:
        raise AgentStopped(Ending.REPLY_CUT, REPLY_CUT)
    while message := await _response_to(last, attempt):
        last = await agent.converse(session, user_content(message))


async def _response_to(last: Event, attempt: Attempt) -> str | None:
    """What is said to an agent that has stopped, if anything."""
    if last.error_code in _BROKEN_CALLS:
        attempt.transcript.user(_BROKEN_CALL_REPLY)
        return _BROKEN_CALL_REPLY
    if last.error_code:
        attempt.transcript.notice(f"The model's last reply was empty: {last.error_message or last.error_code}")
    return await attempt.next_turn()


@lru_cache(maxsize=64)
def _agent(endpoint: ModelEndpoint, instruction: str) -> SandboxAgent:
    model = RecordedModel(model=endpoint.name, endpoint=endpoint)
    return SandboxAgent(name=AGENT, model=model, instruction=instruction, on_tool_error_callback=answer_unknown_tool)
