"""Google's Gemini API."""

from collections.abc import AsyncGenerator

from google import genai
from google.adk.models.google_llm import Gemini
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import ValidationError

from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.providers import NO_KEY, TIMEOUT, http_client


def connect(endpoint: ModelEndpoint) -> Gemini:
    options = types.HttpOptions(
        base_url=endpoint.base_url or "https://generativelanguage.googleapis.com/",
        httpx_async_client=http_client(),
        timeout=round((TIMEOUT.read or 0) * 1000),
        retry_options=types.HttpRetryOptions(attempts=1),
    )
    client = genai.Client(vertexai=False, api_key=endpoint.api_key or NO_KEY, http_options=options)
    return _Gemini(model=endpoint.name, client=client)


class _Gemini(Gemini):
    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        try:
            async for response in super().generate_content_async(llm_request, stream):
                if not (response.error_code or response.finish_reason or (response.content and response.content.parts)):
                    raise ValueError("the reply holds no candidate")
                yield response
        except ValidationError as error:
            # The SDK cannot read arguments that are not an object. Gemini's own word for that is this reason.
            if not all("args" in problem["loc"] for problem in error.errors()):
                raise
            reason = types.FinishReason.MALFORMED_FUNCTION_CALL
            yield LlmResponse(error_code=reason, finish_reason=reason)
