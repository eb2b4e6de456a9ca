"""Reaches the home's control plane, or runs a private one for as long as the command takes."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import IO, TYPE_CHECKING, Any

import httpx2

from assay_core.errors import AssayError, InvalidInput, Unavailable
from assay_core.validation import error_detail
from control_plane.address import Address, try_lock
from control_plane.home import Home

if TYPE_CHECKING:
    from control_plane.server import ControlPlane, Expected

CAMPAIGNS = "/api/evaluations/campaigns"
_PATIENCE_SECONDS = 60


def _require_success(response: httpx2.Response) -> None:
    if response.is_error:
        kind = InvalidInput if response.status_code in {400, 403, 404, 413, 422} else AssayError
        raise kind(error_detail(response.text))


class Connection:
    def __init__(self, address: Address, private: "ControlPlane | None" = None) -> None:
        self.address = address
        # The control plane that runs inside this command, if any.
        self.private = private
        headers = {"Authorization": f"Bearer {address.token}"}
        # The address is plain HTTP, and reading certificates for it would take 50 ms.
        self._http = httpx2.AsyncClient(
            base_url=address.url, headers=headers, timeout=None, trust_env=False, verify=False
        )

    async def call(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = await self._http.request(method, path, **options)
        except httpx2.RequestError:
            raise Unavailable(
                f"The control plane at {self.address.url} has stopped. "
                "`assay list` shows what it left, and `assay resume ID` goes on with a campaign."
            ) from None
        _require_success(response)
        return response.json()

    async def download(self, path: str, file: IO[bytes], **options: Any) -> None:
        try:
            async with self._http.stream("GET", path, **options) as response:
                if response.is_error:
                    await response.aread()
                _require_success(response)
                async for chunk in response.aiter_bytes():
                    file.write(chunk)
        except httpx2.RequestError:
            raise Unavailable(f"The control plane at {self.address.url} broke off the download.") from None

    async def aclose(self) -> None:
        await self._http.aclose()


@asynccontextmanager
async def connect(home: Home, expected: "Expected | None" = None) -> AsyncIterator[Connection]:
    """A private control plane runs no campaign unless a command names it, so looking never spends money."""
    for _ in range(_PATIENCE_SECONDS * 20):
        with try_lock(home) as held:
            if held:
                from control_plane.server import run_control_plane

                async with (
                    run_control_plane(home, expected=expected) as plane,
                    aclosing(Connection(plane.address, plane)) as own,
                ):
                    yield own
                return
        if address := Address.read(home):
            async with aclosing(Connection(address)) as shared:
                yield shared
            return
        # Another command holds the home, and is starting or about to finish.
        await asyncio.sleep(0.05)
    raise Unavailable(f"Another Assay process holds {home.root} and does not answer. Stop it, and try again.")


async def call(method: str, path: str, **options: Any) -> Any:
    """For a command that makes one request."""
    async with connect(Home.from_environment()) as connection:
        return await connection.call(method, path, **options)


async def finish_guests(connection: Connection) -> None:
    """Other commands may have started campaigns on our private control plane. Leaving would interrupt them."""
    if connection.private:
        scheduler = connection.private.services.scheduler
        while await connection.private.services.jobs.busy() or scheduler.running:
            if not (running := scheduler.running):
                await asyncio.sleep(0.1)
                continue
            print(f"Staying until campaign {running[0]}, started by another command, is done.", file=sys.stderr)
            await scheduler.wait(running[0], None)
        connection.private.services.home.address.unlink(missing_ok=True)
