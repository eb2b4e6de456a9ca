"""The commands that run and show campaigns."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from assay_core.errors import InvalidInput, Unavailable
from assay_core.process import stop_requested
from control_plane.cli import output
from control_plane.cli.connection import CAMPAIGNS, Connection, call, connect, finish_guests
from control_plane.home import Home

Campaign = dict[str, Any]
LIVE = {"starting", "active", "cancelling"}


def _path(campaign_id: str, *more: str) -> str:
    if not campaign_id.strip().isalnum():
        raise InvalidInput(f"{campaign_id!r} is not a campaign's id. `assay list` shows yours.")
    return "/".join([CAMPAIGNS, quote(campaign_id.strip()), *more])


async def run_campaign(request: dict[str, Any], *, as_json: bool, dry_run: bool = False) -> int:
    from assay_core.models.endpoint import wire_format
    from control_plane.attempt.agents.choice import BUILT_IN
    from control_plane.campaigns.size import useful_parallelism
    from control_plane.cli.launch_request import complete_request
    from control_plane.server import Expected
    from control_plane.settings import load_settings

    home = Home.from_environment()
    settings = load_settings(home.config, os.environ)
    request = complete_request(request, settings, os.environ)

    async def launch(connection: Connection, path: str = f"{CAMPAIGNS}?start=true") -> Campaign:
        server = await connection.call("GET", "/api/server")
        if os.environ.get("MAT_BENCH_SERVER_URL") and server["benchmark_url"] != settings.benchmark.server_url:
            raise InvalidInput(
                f"The control plane at {connection.address.url} was started without this MAT_BENCH_SERVER_URL. "
                "Restart it with that variable, or use `assay config set benchmark.server_url=URL`."
            )
        request["max_parallelism"] = request["max_parallelism"] or server["max_concurrency"]
        campaign: Campaign = await connection.call("POST", path, json=request)
        return campaign

    if dry_run:
        from control_plane.cli.compare_output import forecast_lines, show

        async with connect(home) as connection:
            show(await launch(connection, "/api/evaluations/forecast"), forecast_lines, as_json=as_json)
        return 0

    # Only the built-in agents are loaded ahead of the campaign.
    kind = request["agent"] if request["agent"] in BUILT_IN else "noop"
    provider = wire_format((request["model_name"] or "").partition("/")[0]) or None
    wanted = request["max_parallelism"] or settings.max_concurrency
    width = useful_parallelism(wanted, request["question_ids"], request["banks"], request["repeats"])
    async with connect(home, Expected(kind, provider, width)) as connection:
        return await _see_through(connection, launch, as_json=as_json)


async def continue_campaign(campaign_id: str, action: str, request: dict[str, Any], *, as_json: bool) -> int:
    from control_plane.cli.launch_request import shell_key
    from control_plane.server import Expected
    from control_plane.settings import load_settings

    home = Home.from_environment()
    settings = load_settings(home.config, os.environ)

    async def reopen(connection: Connection) -> Campaign:
        paused = await connection.call("GET", _path(campaign_id, "progress"))
        model, url, key = paused["model_name"], paused["configuration"]["base_url"], None
        if (
            not (paused["baseline"] or paused["configuration"]["modelless"])
            and not paused["configuration"]["named_model"]
        ):
            key = shell_key(model, url, settings, os.environ, chosen_by_hand=paused["own_key"])
        campaign: Campaign = await connection.call("POST", _path(campaign_id, action), json=request | {"api_key": key})
        return campaign

    async with connect(home, Expected()) as connection:
        return await _see_through(connection, reopen, as_json=as_json)


async def _see_through(
    connection: Connection, begin: Callable[[Connection], Awaitable[Campaign]], *, as_json: bool
) -> int:
    stop = stop_requested()
    campaign = await begin(connection)
    output.announce(campaign, connection.address)
    await follow(connection, campaign, stop)
    if stop.is_set() and connection.private:
        await connection.private.services.scheduler.close()
    campaign = await print_campaign(connection, campaign["campaign_id"], as_json=as_json)
    output.advise(campaign)
    await _until(stop, finish_guests(connection))
    return 0 if campaign["status"] == "completed" else 1


async def print_campaign(connection: Connection, campaign_id: str, *, as_json: bool) -> Campaign:
    campaign: Campaign = await connection.call("GET", _path(campaign_id, "progress"))
    if as_json:
        # Passed through unparsed, which for a large campaign saves most of the time and memory.
        await connection.download(_path(campaign_id), sys.stdout.buffer)
        print(flush=True)
        return campaign
    total = campaign["result_summary"]["attempts"]
    wanted = {"limit": output.MAX_ROWS, "failed": total > output.MAX_ROWS}
    page = await connection.call("GET", _path(campaign_id, "attempts"), params=wanted)
    output.print_attempts(page["attempts"], total, repeated=campaign["configuration"]["repeats"] > 1)
    output.print_campaign(campaign, as_json=False)
    return campaign


async def follow(connection: Connection, campaign: Campaign, stop: asyncio.Event) -> Campaign:
    """Shows progress until the campaign stops running, or `stop` is set."""
    path = _path(campaign["campaign_id"], "progress")
    with output.progress() as show:
        while campaign["status"] in LIVE and not stop.is_set():
            show(campaign["result_summary"])
            campaign = await connection.call("GET", path, params={"wait": 0.4 if sys.stderr.isatty() else 2})
        show(campaign["result_summary"])
    return campaign


async def _until(stop: asyncio.Event, work: Awaitable[None]) -> None:
    tasks = [asyncio.ensure_future(stop.wait()), asyncio.ensure_future(work)]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()


async def list_campaigns(*, as_json: bool) -> None:
    output.print_campaigns(await call("GET", CAMPAIGNS), as_json=as_json)


async def show_campaign(campaign_id: str, *, as_json: bool) -> None:
    async with connect(Home.from_environment()) as connection:
        await print_campaign(connection, campaign_id, as_json=as_json)


async def cancel_campaign(campaign_id: str, *, as_json: bool) -> None:
    async with connect(Home.from_environment()) as connection:
        campaign = await connection.call("POST", _path(campaign_id, "cancel"))
        # The control plane may be the private one of the `assay run` that this ends.
        with suppress(Unavailable):
            settled = await connection.call("GET", _path(campaign_id, "progress"), params={"wait": 10})
            campaign = await connection.call("GET", _path(campaign_id)) if as_json else settled
    output.print_campaign(campaign, as_json=as_json)
