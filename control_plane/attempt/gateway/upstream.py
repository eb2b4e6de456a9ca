"""The gateway's connection to the real model, with the real key."""

import urllib.request
from collections.abc import Mapping
from functools import cache, lru_cache
from urllib.parse import urlsplit

import aiohttp
import httpx2
from pydantic_core import to_json

from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.faults import ModelFault, diagnose
from assay_core.models.providers import TIMEOUT, certificates
from control_plane.attempt.gateway.replies import Json

# The provider's own service, the header that takes the key, and what comes before the key.
_SERVICES = {
    "openai": ("https://api.openai.com/v1", "Authorization", "Bearer "),
    "anthropic": ("https://api.anthropic.com", "x-api-key", ""),
    "gemini": ("https://generativelanguage.googleapis.com", "x-goog-api-key", ""),
}
_PASSED_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta", "user-agent")


async def post(endpoint: ModelEndpoint, path: str, headers: Mapping[str, str], body: Json) -> aiohttp.ClientResponse:
    default_url, key_header, prefix = _SERVICES[endpoint.provider]
    base_url = (endpoint.base_url or default_url).rstrip("/")
    sent = {name: headers[name] for name in _PASSED_HEADERS if name in headers} | {"Content-Type": "application/json"}
    if endpoint.api_key:
        sent[key_header] = prefix + endpoint.api_key
    return await _session().post(
        base_url + path, data=to_json(body), headers=sent, proxy=_proxy(base_url), allow_redirects=False
    )


def fault_of(response: aiohttp.ClientResponse, text: str, endpoint: ModelEndpoint) -> ModelFault:
    failure = httpx2.Response(response.status, headers=response.raw_headers)
    request = httpx2.Request("POST", str(response.url))
    return diagnose(httpx2.HTTPStatusError(text, request=request, response=failure), endpoint)


@lru_cache(maxsize=64)
def _proxy(base_url: str) -> str | None:
    url = urlsplit(base_url)
    return None if urllib.request.proxy_bypass(url.hostname or "") else urllib.request.getproxies().get(url.scheme)


@cache
def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=certificates(), keepalive_timeout=4),
        timeout=aiohttp.ClientTimeout(sock_connect=TIMEOUT.connect, sock_read=TIMEOUT.read),
        cookie_jar=aiohttp.DummyCookieJar(),
    )
