"""ADK imports a third of itself during its first run. A rehearsal keeps that out of the first attempts' time."""

from collections.abc import AsyncGenerator

from google.adk.agents.llm_agent import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.genai import types

_NAME = "rehearsal"


class _Echo(BaseLlm):
    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        yield LlmResponse(content=types.Content(role="model", parts=llm_request.contents[-1].parts))


async def rehearse() -> None:
    agent = LlmAgent(name=_NAME, model=_Echo(model=_NAME))
    runner = Runner(app_name=_NAME, agent=agent, session_service=InMemorySessionService(), auto_create_session=True)
    message = types.Content(role="user", parts=[types.Part(text=_NAME)])
    async for _ in runner.run_async(user_id=_NAME, session_id=_NAME, new_message=message):
        pass
