"""No agent for a question: one tiny model call, which shows whether the model can be called at all."""

from google.adk.models.llm_request import LlmRequest
from google.genai import types

from assay_core.models.calls import prepare_provider
from control_plane.attempt.agents.adk.history import user_content
from control_plane.attempt.agents.adk.turns import call_patiently
from control_plane.attempt.agents.base import Agent, Attempt


def create(provider: str | None) -> Agent:
    if provider:
        prepare_provider(provider)
    return _call_once


async def _call_once(attempt: Attempt) -> None:
    endpoint = attempt.spec.model
    assert endpoint
    contents = [user_content(attempt.spec.prompt)]
    request = LlmRequest(model=endpoint.name, contents=contents, config=types.GenerateContentConfig())
    reply = await call_patiently(attempt, endpoint, request)
    attempt.transcript.model_call(reply.usage, reply.duration_ms)
