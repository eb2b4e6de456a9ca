"""OpenAI, and every server that speaks its chat completions."""

import json
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from google.adk.integrations.openai import OpenAILlm
from openai import AsyncOpenAI
from openai.types.chat import ChatCompletion

from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.providers import NO_KEY, TIMEOUT, http_client
from assay_core.models.replies import as_arguments

# ADK always sends a cap, which starves reasoning models. This one is taken out of the request again.
_NO_CAP = -1


def connect(endpoint: ModelEndpoint) -> OpenAILlm:
    client = _Client(
        api_key=endpoint.api_key or NO_KEY,
        base_url=endpoint.base_url or "https://api.openai.com/v1",
        http_client=http_client(),
        timeout=TIMEOUT,
        max_retries=0,
    )
    return OpenAILlm(model=endpoint.name, client=client, max_tokens=_NO_CAP)


class _Client(AsyncOpenAI):
    @cached_property
    def chat(self) -> Any:
        return SimpleNamespace(completions=SimpleNamespace(create=self._complete))

    async def _complete(self, **fields: Any) -> ChatCompletion:
        """ADK's request is plain JSON already; the SDK's typed method would walk the whole conversation again."""
        body = {name: value for name, value in fields.items() if value is not None and value != _NO_CAP}
        reply = await self.post("/chat/completions", body=body, cast_to=object)
        # Gateways report some outages with status 200.
        if not isinstance(reply, dict) or not reply.get("choices") or reply["choices"][0].get("error"):
            raise ValueError(f"not a chat completion: {reply}")
        for call in reply["choices"][0]["message"].get("tool_calls") or ():
            call["function"]["arguments"] = json.dumps(as_arguments(_parse(call["function"].get("arguments"))))
        return ChatCompletion.construct(**reply)


def _parse(arguments: Any) -> Any:
    try:
        return json.loads(arguments or "{}")
    except (ValueError, TypeError, RecursionError):
        return arguments
