"""OpenAI, and every server that speaks its chat completions."""

import json
import urllib.request
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import aiohttp
import httpx2
from google.adk.integrations.openai import OpenAILlm
from openai import AsyncOpenAI
from openai.types.chat import ChatCompletion
from pydantic_core import to_json

from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.providers import NO_KEY, TIMEOUT, certificates, http_client
from assay_core.models.replies import as_arguments

# ADK always sends a cap, which starves reasoning models. This one is taken out of the request again.
_NO_CAP = -1


def connect(endpoint: ModelEndpoint) -> OpenAILlm:
    return OpenAILlm(model=endpoint.name, client=_Client(endpoint), max_tokens=endpoint.max_tokens or _NO_CAP)


class _Client(AsyncOpenAI):
    """Posts ADK's request as it is. The SDK's own way to the socket takes a quarter of an agent loop's CPU time."""

    def __init__(self, endpoint: ModelEndpoint) -> None:
        base_url = endpoint.base_url or "https://api.openai.com/v1"
        super().__init__(api_key=NO_KEY, base_url=base_url, http_client=http_client())
        base = httpx2.URL(base_url)
        self._url = base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions")
        self._request_headers = {"Content-Type": "application/json"}
        if endpoint.api_key:
            self._request_headers["Authorization"] = f"Bearer {endpoint.api_key}"

    @cached_property
    def chat(self) -> Any:
        return SimpleNamespace(completions=SimpleNamespace(create=self._complete))

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        proxies = {} if urllib.request.proxy_bypass(self._url.host) else urllib.request.getproxies()
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=certificates(), keepalive_timeout=4),
            timeout=aiohttp.ClientTimeout(sock_connect=TIMEOUT.connect, sock_read=TIMEOUT.read),
            headers=self._request_headers,
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxies.get(self._url.scheme),
        )

    async def _complete(self, **fields: Any) -> ChatCompletion:
        reply = await self._send({name: value for name, value in fields.items() if value not in (None, _NO_CAP)})
        # Gateways report some outages with status 200.
        if not isinstance(reply, dict) or not reply.get("choices") or reply["choices"][0].get("error"):
            raise ValueError(f"not a chat completion: {reply}")
        for call in reply["choices"][0]["message"].get("tool_calls") or ():
            call["function"]["arguments"] = json.dumps(as_arguments(_parse(call["function"].get("arguments"))))
        return ChatCompletion.construct(**reply)

    async def _send(self, body: dict[str, Any]) -> Any:
        async with self._session.post(str(self._url), data=to_json(body), allow_redirects=False) as response:
            text = (await response.read()).decode(errors="replace")
        if response.status != 200:
            failure = httpx2.Response(response.status, headers=response.raw_headers)
            raise httpx2.HTTPStatusError(text, request=httpx2.Request("POST", self._url), response=failure)
        return json.loads(text)


def _parse(arguments: Any) -> Any:
    try:
        return json.loads(arguments or "{}")
    except (ValueError, TypeError, RecursionError):
        return arguments
