"""Finds the benchmark server, local or configured, and a token that it accepts."""

import asyncio
from collections.abc import Callable

import aiohttp

from assay_core.errors import Unavailable
from assay_core.protocol import ServerInfo
from control_plane.bench_client import BenchClient, TokenRefused
from control_plane.bench_tokens import save_token, saved_tokens
from control_plane.home import Home
from control_plane.local_bench import LocalBench
from control_plane.settings import Settings


def _session(*, use_proxies: bool) -> aiohttp.ClientSession:
    # No cap on connections, since each submission that awaits its grade holds one.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar(), trust_env=use_proxies)


class BenchLink:
    def __init__(self, home: Home, settings: Callable[[], Settings], local: LocalBench) -> None:
        self._home = home
        self._settings = settings
        self.local = local
        self._registering = asyncio.Lock()
        self._local_http = _session(use_proxies=False)
        self._remote_http = _session(use_proxies=True)

    async def close(self) -> None:
        await self._local_http.close()
        await self._remote_http.close()

    @property
    def configured_url(self) -> str | None:
        """None stands for the local server, whose port changes."""
        return self._settings().benchmark.server_url

    async def connect(self, url: str | None, *, signed_in: bool = True) -> BenchClient:
        if url is None:
            await self.local.ready()
            return BenchClient(self._local_http, self.local.url, extensions=True, token=self.local.token)
        info = await self._identify(url)
        token = await self._token(url, info) if signed_in else None
        return BenchClient(self._remote_http, url, extensions=info.extensions, token=token)

    async def _identify(self, url: str) -> ServerInfo:
        if info := await BenchClient(self._remote_http, url, extensions=False).info():
            return info
        if not url.endswith("/bench"):
            raise Unavailable(
                f"{url} is not the benchmark API, whose URL ends in /bench. "
                f"Run `assay config set benchmark.server_url={url}/bench`, or correct MAT_BENCH_SERVER_URL."
            )
        raise Unavailable(f"What answers at {url} is not a benchmark server. Correct benchmark.server_url.")

    async def _token(self, url: str, info: ServerInfo) -> str:
        def client(token: str | None) -> BenchClient:
            return BenchClient(self._remote_http, url, extensions=info.extensions, token=token)

        settings = self._settings().benchmark
        if settings.token and settings.server_url == url:
            await client(settings.token).check_token()
            return settings.token
        async with self._registering:
            if token := saved_tokens(self._home).get(url):
                try:
                    await client(token).check_token()
                    return token
                except TokenRefused:
                    if not info.token_registration:
                        raise
            if not info.token_registration:
                raise Unavailable(
                    f"The benchmark server at {url} needs a token and gives none out. Get one from its operator and "
                    "run `assay config set benchmark.token=TOKEN`, or start it with --allow-token-registration."
                )
            token = await client(None).register()
            save_token(self._home, url, token)
            return token
