"""One module per provider, each with `connect(endpoint)`, which returns ADK's model class on a client of ours."""

import ssl
from functools import cache

import httpx2

# An SDK that is given no key takes one from the environment, and would send it to whichever server was named.
NO_KEY = "none"
TIMEOUT = httpx2.Timeout(1200, connect=10)


def http_client() -> httpx2.AsyncClient:
    """Follows no redirect, so a key goes only to its own server. The scheduler limits the calls in flight."""
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
    return httpx2.AsyncClient(timeout=TIMEOUT, limits=limits, verify=certificates())


@cache
def certificates() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
