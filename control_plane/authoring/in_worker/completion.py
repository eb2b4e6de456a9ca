"""One model call whose reply must fit a JSON schema."""

import json
import re

from google.adk.models.llm_request import LlmRequest
from google.genai import types

from assay_core.models.calls import prepare_provider
from control_plane.attempt.agents.adk.history import user_content
from control_plane.attempt.agents.adk.turns import REPLY_CUT, call_patiently, record_reply
from control_plane.attempt.agents.base import Agent, AgentStopped, Attempt
from control_plane.attempt.spec import Ending
from control_plane.authoring.jobs import CompletionJob

_NO_SCHEMAS_HERE = re.compile(r"response_format|json_schema|structured output", re.IGNORECASE)


def create(provider: str | None) -> Agent:
    if provider:
        prepare_provider(provider)
    return _complete


async def _complete(attempt: Attempt) -> None:
    job, endpoint = CompletionJob.model_validate_json(attempt.spec.prompt), attempt.spec.model
    assert endpoint
    # Some servers ignore a schema, and some refuse one, so the instruction holds it too.
    instruction = f"{job.instruction}\n\nReply with one JSON object of this schema:\n{json.dumps(job.reply_schema)}"
    plain = types.GenerateContentConfig(system_instruction=instruction)
    # Gemini's `response_schema` takes only a part of JSON Schema.
    field = "response_json_schema" if endpoint.provider == "gemini" else "response_schema"
    constrained = plain.model_copy(update={field: job.reply_schema, "response_mime_type": "application/json"})

    def request(config: types.GenerateContentConfig) -> LlmRequest:
        return LlmRequest(model=endpoint.name, contents=[user_content(job.message)], config=config)

    try:
        reply = await call_patiently(attempt, endpoint, request(constrained))
    except AgentStopped as refusal:
        if not _NO_SCHEMAS_HERE.search(str(refusal)):
            raise
        reply = await call_patiently(attempt, endpoint, request(plain))
    attempt.transcript.model_call(reply.usage, reply.duration_ms)
    if reply.response.finish_reason == types.FinishReason.MAX_TOKENS:
        raise AgentStopped(Ending.REPLY_CUT, REPLY_CUT)
    record_reply(reply.response, attempt.transcript)
