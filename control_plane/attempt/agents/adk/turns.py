"""One turn of the built-in agent: the turn limit, the model call with its retries, and the record of the reply."""

from collections.abc import AsyncGenerator
from uuid import uuid4

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from assay_core.models.calls import call_model
from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.faults import FaultKind, ModelFault
from assay_core.models.text import clean_json, clean_text
from control_plane.attempt.agents.adk.current import current_attempt
from control_plane.attempt.agents.adk.tools import declarations
from control_plane.attempt.agents.base import AgentStopped, Attempt
from control_plane.attempt.spec import Ending
from control_plane.attempt.transcript import Transcript

_ENDINGS = {FaultKind.CONTEXT_FULL: Ending.CONTEXT_FULL, FaultKind.REFUSED: Ending.MODEL_REFUSED}


class RecordedModel(BaseLlm):
    """Stands between ADK's loop and ADK's class for the provider."""

    endpoint: ModelEndpoint

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        attempt = current_attempt.get()
        if attempt.transcript.turns >= attempt.spec.max_turns:
            raise AgentStopped(Ending.TURN_LIMIT, f"The agent used all of its {attempt.spec.max_turns} turns.")
        llm_request.config.tools = [declarations()]
        response = await self._call(attempt, llm_request)
        parts = (response.content and response.content.parts) or []
        _record_text(parts, attempt.transcript)
        if response.finish_reason == types.FinishReason.MAX_TOKENS:
            # Its tool calls may be incomplete, so none of them runs.
            raise AgentStopped(Ending.REPLY_CUT, "The model's reply was cut off at its token limit.")
        for call in response.get_function_calls():
            self._record_call(call, attempt.transcript)
        yield response

    async def _call(self, attempt: Attempt, request: LlmRequest) -> LlmResponse:
        def before_wait(fault: ModelFault, lost_seconds: float, wait_seconds: float) -> None:
            attempt.clock.give_back(lost_seconds + wait_seconds)
            attempt.transcript.notice(f"{fault} Trying again in {wait_seconds:.1f} s.")

        try:
            reply = await call_model(self.endpoint, request, attempt.spec.model_retries, before_wait)
        except ModelFault as fault:
            raise AgentStopped(_ENDINGS.get(fault.kind, Ending.FAULT), str(fault)) from fault
        attempt.transcript.model_call(reply.usage, reply.duration_ms)
        return reply.response

    def _record_call(self, call: types.FunctionCall, transcript: Transcript) -> None:
        call.name = clean_text(call.name or "unnamed")
        call.args = clean_json(call.args or {})
        if not call.id or not call.id.isascii() or call.id in transcript.tool_calls:
            # ADK keeps ids with its own prefix from Gemini, which pairs calls and results by their order.
            call.id = ("adk-" if self.endpoint.provider == "gemini" else "call_") + uuid4().hex
        transcript.tool_call(call.id, call.name, call.args or {})


def _record_text(parts: list[types.Part], transcript: Transcript) -> None:
    for part in parts:
        if part.text:
            # The text goes back to the model with the next request, which must be valid UTF-8.
            part.text = clean_text(part.text)
    if thoughts := "\n\n".join(part.text for part in parts if part.text and part.thought):
        transcript.thinking(thoughts)
    if message := "".join(part.text for part in parts if part.text and not part.thought).strip():
        transcript.message(message)
