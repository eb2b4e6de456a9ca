"""ADK's `LlmAgent`, less the steps that the built-in agent has no use for.

Live audio, planners, confirmations, model callbacks, spans and the `Runner`'s event queue take half of a turn's CPU
time even when they are off. The loop, the conversation sent to the model and the dispatch of tools remain ADK's.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache

# ADK would import these two during the first attempt, and on its clock.
import google.adk.models.google_llm
import google.adk.tools.agent_tool  # noqa: F401
from google.adk.agents.invocation_context import InvocationContext, new_invocation_context_id
from google.adk.agents.llm_agent import LlmAgent
from google.adk.agents.run_config import RunConfig
from google.adk.events.event import Event
from google.adk.flows.llm_flows import contents
from google.adk.flows.llm_flows.base_llm_flow import BaseLlmFlow
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.sessions.session import Session
from google.adk.telemetry.context import TelemetryConfig
from google.genai import types

from control_plane.attempt.agents.adk.tools import declarations, sandbox_tools


class _Flow(BaseLlmFlow):
    def __init__(self) -> None:
        super().__init__()
        self.request_processors, self.tool_request_processors = [contents.request_processor], []

    async def _call_llm_async(
        self, invocation_context: InvocationContext, llm_request: LlmRequest, model_response_event: Event
    ) -> AsyncGenerator[LlmResponse, None]:
        agent = invocation_context.agent
        assert isinstance(agent, LlmAgent) and isinstance(agent.instruction, str)
        model = agent.canonical_model
        llm_request.model, llm_request.tools_dict = model.model, sandbox_tools()
        llm_request.config.system_instruction, llm_request.config.tools = agent.instruction, [declarations()]
        for response in [response async for response in model.generate_content_async(llm_request)]:
            yield response


_FLOW, _SESSIONS = _Flow(), InMemorySessionService()


class SandboxAgent(LlmAgent):
    @property
    def _llm_flow(self) -> BaseLlmFlow:
        return _FLOW

    async def converse(self, session: Session, message: types.Content) -> Event:
        """Send a message, let the agent work until it stops, and return the session's last event."""
        invocation = new_invocation_context_id()
        session.events.append(Event(invocation_id=invocation, author="user", content=message))
        context = InvocationContext(
            session_service=_SESSIONS, invocation_id=invocation, agent=self, session=session, run_config=_config()
        )
        async with aclosing(self.run_async(context)) as events:
            async for event in events:
                session.events.append(event)
        return session.events[-1]


@cache
def _config() -> RunConfig:
    # The turn limit is ours; ADK's own would end a run at 500 calls.
    # Given no telemetry settings, ADK reads them from the environment several times a turn.
    return RunConfig(max_llm_calls=0, telemetry=TelemetryConfig())
