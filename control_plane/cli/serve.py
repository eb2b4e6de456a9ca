"""`assay serve`."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, aclosing, asynccontextmanager
from pathlib import Path
from urllib.parse import urlencode

from assay_core.errors import AssayError, Conflict, InvalidInput
from assay_core.process import stop_requested
from assay_core.sockets import listen
from control_plane.address import Address, try_lock
from control_plane.cli import output
from control_plane.cli.campaigns import follow
from control_plane.cli.connection import CAMPAIGNS, Connection
from control_plane.home import Home
from control_plane.server import ControlPlane, Expected, run_control_plane
from control_plane.settings import load_settings


async def serve_forever(host: str, port: int, bench_port: int, banks: list[Path], *, demo: bool) -> None:
    home = Home.from_environment()
    remote = load_settings(home.config, os.environ).benchmark.server_url
    if remote and banks:
        raise InvalidInput(f"--bank needs the local benchmark server, but {remote} is configured. Host the bank there.")
    stop = stop_requested()
    async with _holding(home):
        with ExitStack() as sockets:
            listener = sockets.enter_context(listen(host, port))
            # The local benchmark server holds the answers, so it stays on loopback whatever --host says.
            bench = None if remote else sockets.enter_context(listen("127.0.0.1", bench_port, "--bench-port"))
            running = run_control_plane(
                home, expected=Expected(), listener=listener, bench_listener=bench, banks=banks, host_names=[host]
            )
            async with running as plane:
                await _greet(plane, remote, stop, demo=demo)
                await stop.wait()
                for campaign_id in plane.services.scheduler.running:
                    output.say(f"Campaign {campaign_id} goes on at the next `assay serve`, or with `assay resume`.")


@asynccontextmanager
async def _holding(home: Home) -> AsyncIterator[None]:
    # A command such as `assay list` holds the home for a moment, without an address.
    for _ in range(200):
        with try_lock(home) as held:
            if held:
                yield
                return
        if other := Address.read(home):
            raise Conflict(
                f"A control plane already uses {home.root}: process {other.pid}, at {other.url}. "
                "Use that one, stop it, or set ASSAY_HOME to another folder."
            )
        await asyncio.sleep(0.05)
    raise Conflict(f"Another Assay process holds {home.root}. Stop it, or set ASSAY_HOME to another folder.")


async def _greet(plane: ControlPlane, remote: str | None, stop: asyncio.Event, *, demo: bool) -> None:
    from control_plane.campaigns.recovery import resume_interrupted

    services = plane.services
    try:
        bench = await services.link.connect(remote)
        output.say(f"Benchmark server: {bench.url}")
    except AssayError as error:
        if not remote:
            raise
        # Stored campaigns can be read without it, and it may come back.
        output.say(f"Warning: {error}")
    for message in [] if remote else plane.local_bench.messages():
        output.say(message)
    await resume_interrupted(services.scheduler.campaigns, services.campaigns, services.accounts)
    await services.jobs.resume()
    for campaign_id in services.scheduler.running:
        output.say(f"Going on with campaign {campaign_id}")

    query = {"token": services.accounts.link_token}
    if demo and not remote and (campaign_id := await _run_demo(plane, stop)):
        query["next"] = f"/campaigns/{campaign_id}"
    print(f"\nAssay is running. Sign in at:\n\n  {plane.address.url}/login?{urlencode(query, safe='/')}\n", flush=True)


async def _run_demo(plane: ControlPlane, stop: asyncio.Event) -> str:
    """Runs the starter bank's solutions if the home has no campaign yet. Returns the campaign's id, if it did."""
    async with aclosing(Connection(plane.address)) as connection:
        if (await connection.call("GET", CAMPAIGNS))["campaigns"]:
            return ""
        try:
            catalog = await connection.call("GET", "/api/evaluations/catalog", params={"bank_id": "starter_bank"})
            request = {
                "agent": "reference",
                "label": "Starter bank",
                "question_ids": [question["id"] for question in catalog["questions"]],
                "max_parallelism": plane.services.scheduler.max_concurrency,
            }
            campaign = await connection.call("POST", CAMPAIGNS, params={"start": True}, json=request)
        except AssayError as error:
            output.say(f"Warning: the starter bank was not run. {error}")
            return ""
        output.say("Running the starter bank's reference solutions, which need no model:")
        campaign = await follow(connection, campaign, stop)
    output.print_campaign(campaign, as_json=False)
    return str(campaign["campaign_id"])
