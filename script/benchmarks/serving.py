"""How quickly a full, busy server answers: through REST, pages, MCP and the command line.

The stored campaigns are generated. The running one is real, and its model takes `--delay` seconds a call.
"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import median, quantiles

import aiohttp
import uvloop
from common import BIN, PLAIN_PATH, instant_model, server, write_bank
from compare import add_campaign

from assay_core.database import Database
from control_plane.home import Home
from control_plane.store.campaigns import CampaignStore
from control_plane.store.tables import MIGRATIONS, Table

CAMPAIGNS = "/api/evaluations/campaigns"
LARGE, USUAL = 10_000, 100


async def fill(home: Home, attempts: int) -> tuple[str, str]:
    """Nine tenths in large campaigns, and the rest in ones of a usual size. Returns one of each."""
    database = Database(home.database, Table.metadata, MIGRATIONS)
    store = CampaignStore(database)
    large = [await add_campaign(store, LARGE, 1, 0.7) for _ in range(max(1, attempts * 9 // 10 // LARGE))]
    usual = [await add_campaign(store, USUAL, 1, 0.7) for _ in range(attempts // 10 // USUAL)]
    database.close()
    return large[0], usual[0]


def time_commands(environment: dict, usual: str, large: str) -> None:
    commands = {"--help": ["--help"], "list": ["list"], f"show, {USUAL} attempts": ["show", usual]}
    for name, arguments in (commands | {f"show, {LARGE:,} attempts": ["show", large]}).items():
        times = []
        for _ in range(5):
            began = time.perf_counter()
            subprocess.run([BIN / "assay", *arguments], env=environment, stdout=subprocess.DEVNULL, check=True)
            times.append(time.perf_counter() - began)
        print(f"assay {name}: median {median(times):.2f} s")


async def watch(http: aiohttp.ClientSession, path: str, heard: list[int]) -> None:
    async with http.get(f"{path}?live=1") as stream:
        async for chunk in stream.content.iter_any():
            heard[0] += chunk.count(b"live_")


async def time_requests(requests: dict[str, Callable[[], Awaitable[object]]], rounds: int) -> None:
    times = {name: [] for name in requests}
    for request in requests.values():
        # Not timed: the first use imports and compiles.
        await request()
    for _ in range(rounds):
        for name, request in requests.items():
            began = time.perf_counter()
            await request()
            times[name].append(1000 * (time.perf_counter() - began))
            await asyncio.sleep(0.02)
    print(f"\n{'request':<46}{'median ms':>10}{'p95 ms':>8}")
    for name, some in (times | {"all": [one for each in times.values() for one in each]}).items():
        print(f"{name:<46}{median(some):>10.0f}{quantiles(some, n=20, method='inclusive')[-1]:>8.0f}")


async def under_load(url: str, token: str, model: str, large: str, usual: str, options: argparse.Namespace) -> None:
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(url, connector=connector, headers=headers, raise_for_status=True) as http:

        def get(path: str) -> Callable[[], Awaitable[bytes]]:
            async def request() -> bytes:
                async with http.get(path) as response:
                    return await response.read()

            return request

        def tool(name: str, **arguments: object) -> Callable[[], Awaitable[None]]:
            async def request() -> None:
                call = {"name": name, "arguments": arguments}
                async with http.post(
                    "/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
                ) as reply:
                    if b'"isError":false' not in (body := await reply.read()):
                        sys.exit(f"{name} failed: {body[:300]!r}")

            return request

        launch = {"all_questions": True, "model_name": "openai/instant", "base_url": model, "max_parallelism": 32}
        running = (await (await http.post(f"{CAMPAIGNS}?start=true", json=launch)).json())["campaign_id"]
        pages, heard = ["/", *[f"/campaigns/{running}"] * 3, f"/campaigns/{running}/attempts/1"], [0]
        viewers = [asyncio.create_task(watch(http, pages[n % len(pages)], heard)) for n in range(options.viewers)]
        requests = {
            "REST: the campaign list": get(CAMPAIGNS),
            "REST: progress of the running campaign": get(f"{CAMPAIGNS}/{running}/progress"),
            f"REST: a campaign with its {USUAL} attempts": get(f"{CAMPAIGNS}/{usual}"),
            f"REST: 100 attempts of {LARGE:,}": get(f"{CAMPAIGNS}/{large}/attempts?offset=9000"),
            "REST: an attempt's events": get(f"{CAMPAIGNS}/{running}/attempts/1/events"),
            "REST: the catalog": get("/api/evaluations/catalog?limit=50"),
            "Page: the campaign list": get("/"),
            "Page: the running campaign": get(f"/campaigns/{running}"),
            f"Page: a campaign of {LARGE:,}": get(f"/campaigns/{large}"),
            "Page: an attempt": get(f"/campaigns/{running}/attempts/1"),
            "Page: the catalog": get("/catalog"),
            "MCP: discover_providers": tool("discover_providers"),
            "MCP: search_questions": tool("search_questions", query="number 7"),
            f"MCP: get_results of {LARGE:,}": tool("get_results", campaign_id=large),
        }
        await time_requests(requests, options.rounds)
        campaign = await (await http.get(f"{CAMPAIGNS}/{running}/progress")).json()
        if campaign["status"] != "active" or any(viewer.done() for viewer in viewers):
            sys.exit("The campaign or a viewer ended early, so the times mean nothing. Raise --questions.")
        print(
            f"Meanwhile {campaign['result_summary']['finished']} attempts ended, and viewers got {heard[0]:,} blocks."
        )
        for viewer in viewers:
            viewer.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=100_000, help="attempts")
    parser.add_argument("--questions", type=int, default=1000, help="of the running campaign")
    parser.add_argument("--delay", type=float, default=2)
    parser.add_argument("--viewers", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, instant_model(f"--delay={options.delay}") as model:
        large, usual = asyncio.run(fill(Home(Path(folder)), options.stored))
        bank = write_bank(Path(folder, "questions"), options.questions)
        environment = {"PATH": PLAIN_PATH, "HOME": folder, "ASSAY_HOME": folder, "ASSAY_MAX_CONCURRENCY": "32"}
        command = [BIN / "assay", "serve", "--port", "0", "--bench-port", "0", "--bank", bank]
        with server(command, path="/login", env=environment) as link:
            time_commands(environment, usual, large)
            token = subprocess.check_output([BIN / "assay", "token", "create"], env=environment, text=True).strip()
            uvloop.run(under_load(link.partition("/login")[0], token, model, large, usual, options))


if __name__ == "__main__":
    main()
