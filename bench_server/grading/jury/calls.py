"""One call to a judge. Importing this imports ADK."""

import asyncio
from dataclasses import dataclass

from google.adk.models.llm_request import LlmRequest
from google.genai import types

from assay_core.models.calls import call_model, prepare_provider
from assay_core.models.faults import ModelFault
from assay_core.models.text import clean_text
from assay_core.submission import Usage
from bench_server.judges import Judge

OUTAGE_RETRIES = 2


@dataclass(frozen=True)
class JudgeReply:
    text: str
    # It stopped at the token limit.
    cut: bool
    usage: Usage


def prepare(judges: list[Judge]) -> None:
    for provider in {judge.endpoint.provider for judge in judges}:
        prepare_provider(provider)


async def call_judge(judge: Judge, instruction: str, message: str) -> JudgeReply:
    """Raises `ModelFault` or `TimeoutError`."""
    request = LlmRequest(
        model=judge.endpoint.name,
        contents=[types.Content(role="user", parts=[types.Part(text=message)])],
        config=types.GenerateContentConfig(
            system_instruction=instruction,
            temperature=judge.tuning.temperature,
            max_output_tokens=judge.tuning.max_tokens,
        ),
    )
    async with asyncio.timeout(judge.tuning.timeout) as deadline:

        def start_the_clock_anew(_fault: ModelFault, _took: float, wait: float) -> None:
            deadline.reschedule(asyncio.get_running_loop().time() + wait + judge.tuning.timeout)

        reply = await call_model(judge.endpoint, request, OUTAGE_RETRIES, start_the_clock_anew)
    parts = (reply.response.content and reply.response.content.parts) or []
    text = "".join(part.text for part in parts if part.text and not part.thought)
    cut = reply.response.finish_reason == types.FinishReason.MAX_TOKENS
    return JudgeReply(clean_text(text, judge.endpoint.api_key), cut, reply.usage)
