"""One turn of the built-in agent: the turn limit, the model call with its retries, and the record of the reply."""

from collections.abc import AsyncGenerator, Collection
from uuid import uuid4

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from assay_core.models.calls import Reply, call_model
from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.faults import FaultKind, ModelFault
from assay_core.models.text import clean_json, clean_text
from control_plane.attempt.agents.adk.current import current_attempt
from control_plane.attempt.agents.base import AgentStopped, Attempt
from control_plane.attempt.spec import Ending
from control_plane.attempt.transcript import Transcript

REPLY_CUT = "The model's reply was cut off at its token limit."
_ENDINGS = {
    FaultKind.TRANSIENT: Ending.OUTAGE,
    FaultKind.CONTEXT_FULL: Ending.CONTEXT_FULL,
    FaultKind.REFUSED: Ending.MODEL_REFUSED,
}


class RecordedModel(BaseLlm):
    """Stands between ADK's loop and ADK's class for the provider."""

    endpoint: ModelEndpoint

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        assert llm_request.config.tools, "this version of ADK does not run the agent's flow"
        attempt = current_attempt.get()
        earlier_turns = attempt.transcript.earlier_turns if attempt.spec.chat else 0
        if attempt.transcript.turns - earlier_turns >= attempt.spec.max_turns:
            raise AgentStopped(Ending.TURN_LIMIT, f"The agent used all of its {attempt.spec.max_turns} turns.")
        reply = await call_patiently(attempt, self.endpoint, llm_request)
        response, transcript = reply.response, attempt.transcript
        cut = response.finish_reason == types.FinishReason.MAX_TOKENS
        content = response.content or types.Content(role="model")
        _tidy(content.parts or [], self.endpoint, transcript)
        step = LlmResponse(content=content, finish_reason=response.finish_reason, error_code=response.error_code)
        transcript.model_call(reply.usage, reply.duration_ms, step.model_dump_json(exclude_none=True))
        record_reply(step, transcript)
        if cut:
            raise AgentStopped(Ending.REPLY_CUT, REPLY_CUT)
        if step.get_function_calls():
            # After a crash, a command that the log did not know of would be asked for and run a second time.
            await attempt.on_record()
        yield response


async def call_patiently(attempt: Attempt, endpoint: ModelEndpoint, request: LlmRequest) -> Reply:
    def before_wait(fault: ModelFault, lost_seconds: float, wait_seconds: float) -> None:
        attempt.clock.model_answered()
        attempt.clock.give_back(lost_seconds + wait_seconds)
        attempt.transcript.failed_call(f"{fault} Trying again in {wait_seconds:.1f} s.", fault.retry_after)

    async def before_call() -> None:
        await attempt.permit()
        attempt.clock.model_called()

    try:
        reply = await call_model(endpoint, request, attempt.spec.model_retries, before_wait, before_call)
    except ModelFault as fault:
        if fault.kind is FaultKind.TRANSIENT and fault.retry_after:
            # This try is over, but the next one and the other attempts must still wait.
            attempt.transcript.failed_call(f"Asked to wait {fault.retry_after:.1f} s.", fault.retry_after)
        raise AgentStopped(_ENDINGS.get(fault.kind, Ending.FAULT), str(fault)) from fault
    attempt.clock.model_answered()
    return reply


def _tidy(parts: list[types.Part], endpoint: ModelEndpoint, transcript: Transcript) -> None:
    """The reply goes back to the model with the next request, so it must be valid UTF-8 with distinct call ids."""
    ids = set()
    for part in parts:
        if part.text:
            part.text = clean_text(part.text)
        if call := part.function_call:
            call.name = clean_text(call.name or "unnamed")
            call.args = clean_json(call.args or {})
            if not call.id or not call.id.isascii() or call.id in transcript.tool_calls or call.id in ids:
                # ADK keeps ids with its own prefix from Gemini, which pairs calls and results by their order.
                call.id = ("adk-" if endpoint.provider == "gemini" else "call_") + uuid4().hex
            ids.add(call.id)


def record_reply(reply: LlmResponse, transcript: Transcript, recorded: Collection[str] = ()) -> None:
    """`recorded` holds the kinds of event that the transcript has of this reply already."""
    parts = (reply.content and reply.content.parts) or []
    thoughts = "\n\n".join(part.text for part in parts if part.text and part.thought)
    message = "".join(part.text for part in parts if part.text and not part.thought).strip()
    if thoughts and "thinking" not in recorded:
        transcript.thinking(thoughts)
    if message and "message" not in recorded:
        transcript.message(message)
    # The tool calls of a cut reply may be incomplete, so none of them runs.
    if reply.finish_reason != types.FinishReason.MAX_TOKENS:
        for call in reply.get_function_calls():
            if call.id not in transcript.tool_calls:
                transcript.tool_call(call.id or "", call.name or "", call.args or {})
