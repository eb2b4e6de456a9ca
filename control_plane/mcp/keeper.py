"""The private control plane behind `assay mcp`. It is a process apart, so that a job outlives its client."""

import asyncio
import fcntl
import subprocess
import sys
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from assay_core.errors import AssayError, Unavailable
from assay_core.process import stop_requested
from control_plane.address import Address, try_lock
from control_plane.home import Home

if TYPE_CHECKING:
    from control_plane.services import Services

_PATIENCE_SECONDS = 60


def open_lease(home: Home) -> IO[str]:
    """A client holds a shared lock on this file for as long as it wants the control plane to stay."""
    return (home.root / "mcp.lock").open("a")


async def reach(home: Home) -> Address:
    """The home's control plane, which is started if there is none. The caller holds a lease."""
    keeper, log = None, home.logs / "mcp.log"
    for _ in range(_PATIENCE_SECONDS * 10):
        with try_lock(home) as free:
            if not free and (address := Address.read(home)):
                return address
        if keeper and keeper.poll():
            cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(f"The control plane did not start. {cause}")
        if free and (keeper is None or keeper.poll() == 0):
            home.logs.mkdir(exist_ok=True)
            with log.open("ab") as output:
                # -P: the client's project is the working folder, and none of its files may pass for a module.
                command = [sys.executable, "-P", "-m", __name__]
                keeper = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
                )
        await asyncio.sleep(0.1)
    raise Unavailable(f"Another Assay process holds {home.root} and does not answer. Stop it, and try again.")


async def _has_work(services: "Services") -> bool:
    from control_plane.accounts import OWNER

    errands = [*await services.documents.errands.of_user(OWNER), *await services.optimizations.errands.of_user(OWNER)]
    # The scheduler last: a job hands its campaigns to it.
    return (
        any(one.status == "running" for one in errands)
        or await services.jobs.busy()
        or bool(services.scheduler.running)
    )


async def _keep(home: Home) -> None:
    from control_plane.server import Expected, run_control_plane

    stop = stop_requested()
    with try_lock(home) as held, open_lease(home) as lease:
        if not held:
            return
        async with run_control_plane(home, expected=Expected()) as plane:
            while not stop.is_set():
                with suppress(BlockingIOError):
                    fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if not await _has_work(plane.services):
                        # While no client can take a lease, so that none finds an address that is about to close.
                        home.address.unlink(missing_ok=True)
                        stop.set()
                    fcntl.flock(lease, fcntl.LOCK_UN)
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), 0.25)


if __name__ == "__main__":
    import uvloop

    try:
        uvloop.run(_keep(Home.from_environment()))
    except AssayError as error:
        sys.exit(str(error))
