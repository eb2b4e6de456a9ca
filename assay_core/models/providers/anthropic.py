"""Anthropic's messages."""

from functools import cached_property
from types import SimpleNamespace
from typing import Any

from anthropic import AsyncAnthropic
from anthropic.resources.messages import AsyncMessages
from anthropic.types import Message
from google.adk.models.anthropic_llm import AnthropicLlm

from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.providers import NO_KEY, TIMEOUT, http_client
from assay_core.models.replies import as_arguments
from assay_core.models.text import clean_json

# Anthropic demands a cap, and refuses one above what the model can write.
MAX_TOKENS = 32_000


def connect(endpoint: ModelEndpoint) -> AnthropicLlm:
    client = _Client(
        api_key=endpoint.api_key or NO_KEY,
        base_url=endpoint.base_url or "https://api.anthropic.com",
        http_client=http_client(),
        timeout=TIMEOUT,
        max_retries=0,
    )
    return AnthropicLlm(model=endpoint.name, client=client, max_tokens=MAX_TOKENS)


class _Client(AsyncAnthropic):
    @cached_property
    def messages(self) -> Any:
        return SimpleNamespace(create=self._create)

    async def _create(self, **fields: Any) -> Message:
        message: Message = await AsyncMessages(self).create(**fields)
        for block in message.content:
            # ADK serialises the reply, which fails on half a surrogate pair.
            for name in block.model_fields_set:
                setattr(block, name, clean_json(getattr(block, name)))
            if block.type == "tool_use":
                block.input = as_arguments(block.input)
        return message
