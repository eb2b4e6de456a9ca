"""Calls a model through ADK's class for its provider, and rides out short outages. Importing this imports ADK."""

import importlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt, wait_exponential_jitter

from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.faults import FaultKind, ModelFault, diagnose
from assay_core.retrying import with_retries
from assay_core.submission import Usage

_backoff = wait_exponential_jitter(0.5, max=30, jitter=0.5)


@dataclass(frozen=True)
class Reply:
    response: LlmResponse
    usage: Usage
    duration_ms: int


def prepare_provider(provider: str) -> None:
    """Do the imports and read the certificates that a first call would wait for. Nothing is sent."""
    _model(ModelEndpoint(model=f"{provider}/unused"))


async def call_model(
    endpoint: ModelEndpoint,
    request: LlmRequest,
    retries: int,
    before_wait: Callable[[ModelFault, float, float], None],
    before_call: Callable[[], Awaitable[None]] | None = None,
) -> Reply:
    """Return a reply or raise `ModelFault`. `before_wait` gets a fault, the seconds it took and the seconds to wait."""
    start = time.monotonic()

    async def call() -> Reply:
        nonlocal start
        if before_call:
            await before_call()
        start = time.monotonic()
        try:
            (response,) = [response async for response in _model(endpoint).generate_content_async(request)]
        except Exception as error:
            raise diagnose(error, endpoint) from error
        return Reply(response, _usage(response, endpoint), round((time.monotonic() - start) * 1000))

    def policy() -> AsyncRetrying:
        return AsyncRetrying(
            retry=retry_if_exception(_worth_waiting),
            stop=stop_after_attempt(retries + 1),
            wait=_wait_seconds,
            before_sleep=lambda state: before_wait(_fault(state), time.monotonic() - start, state.upcoming_sleep),
            reraise=True,
        )

    return await with_retries(call, policy)


@lru_cache(maxsize=64)
def _model(endpoint: ModelEndpoint) -> BaseLlm:
    model: BaseLlm = importlib.import_module(f"assay_core.models.providers.{endpoint.provider}").connect(endpoint)
    return model


def _worth_waiting(fault: BaseException) -> bool:
    return isinstance(fault, ModelFault) and fault.kind is FaultKind.TRANSIENT


def _wait_seconds(state: RetryCallState) -> float:
    asked = _fault(state).retry_after
    return _backoff(state) if asked is None else asked


def _fault(state: RetryCallState) -> ModelFault:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, ModelFault)
    return fault


def _usage(response: LlmResponse, endpoint: ModelEndpoint) -> Usage:
    counts = response.usage_metadata
    if counts is None:
        return Usage()
    prompt = (counts.prompt_token_count or 0) + (counts.tool_use_prompt_token_count or 0)
    completion = counts.candidates_token_count or 0
    # ADK reports reasoning within OpenAI's completion tokens, but beside those of the other two.
    if endpoint.provider != "openai":
        completion += counts.thoughts_token_count or 0
    # Some OpenAI-compatible servers count reasoning in the total alone.
    unlisted = max(0, (counts.total_token_count or 0) - prompt - completion)
    completion += unlisted
    return Usage(
        prompt_tokens=prompt,
        completion_tokens=completion,
        total_tokens=prompt + completion,
        cache_read_tokens=counts.cached_content_token_count or 0,
        reasoning_tokens=counts.thoughts_token_count or unlisted,
    )
