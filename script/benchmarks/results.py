"""How long it takes to use a campaign's results, at a usual size and at ten times that size, on a running server.

The campaigns that are exported and regraded are real. Those of the matrix are generated, with partial credit.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import httpx2
from common import BIN, PLAIN_PATH, instant_model, server, write_bank
from compare import add_campaign

from assay_core.database import Database
from control_plane.export.formats import Format
from control_plane.home import Home
from control_plane.store.campaigns import CampaignStore
from control_plane.store.tables import MIGRATIONS, Table

VARIANTS, GROWTH, MOST_RATIO = 8, 10, 11


async def add_matrix(home: Home, questions: int) -> list[str]:
    """The worst variant first."""
    database = Database(home.database, Table.metadata, MIGRATIONS)
    store = CampaignStore(database)
    ids = [await add_campaign(store, questions, 1, 0.5 + 0.05 * number) for number in range(VARIANTS)]
    for campaign_id in ids:
        await store.note(campaign_id, experiment=f"matrix{questions}")
    database.close()
    return ids


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def time_all(
    assay: Callable[..., str], http: httpx2.Client, model: str, bank: Path, questions: int, matrix: list[str]
) -> Iterator[tuple[str, float]]:
    def tool(name: str, **arguments: object) -> None:
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        if (result := http.post("/mcp", json=call).json()["result"])["isError"]:
            sys.exit(f"{name} failed: {result['content']}")

    flags = ["--bank", write_bank(bank, questions), "--model", "openai/instant", "--base-url", model]
    real = json.loads(assay("run", *flags, "--parallel", "32", "--json"))["campaign_id"]
    reads = {
        **{f"assay export, {one}": partial(assay, "export", real, "--out", f"{bank}{one.suffix}") for one in Format},
        "assay gate": partial(assay, "gate", matrix[-1], "--baseline", matrix[0]),
        f"Page: a matrix of {VARIANTS}": lambda: http.get(f"/experiments/matrix{questions}").raise_for_status(),
        "MCP: get_results": partial(tool, "get_results", campaign_id=real),
        "MCP: compare_campaigns": partial(tool, "compare_campaigns", baseline=matrix[0], candidate=matrix[-1]),
    }
    for name, read in reads.items():
        # The median leaves out the first use, which imports.
        yield name, median(timed(read) for _ in range(3))
    for file in bank.glob("*/question.yaml"):
        file.write_text(file.read_text().replace("value: 42", "value: 43"))
    yield "assay regrade", timed(partial(assay, "regrade", real))
    if http.get(f"/api/evaluations/campaigns/{real}/progress").json()["regrade"]["flipped"] != questions:
        sys.exit("The regrade did not flip every attempt, so its time means nothing.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=100, help="the usual size")
    sizes = [usual := parser.parse_args().questions, GROWTH * usual]
    with tempfile.TemporaryDirectory(prefix="assay-results-") as folder, instant_model() as model:
        environment = {"PATH": PLAIN_PATH, "HOME": folder, "ASSAY_HOME": folder, "ASSAY_MAX_CONCURRENCY": "32"}

        def assay(*arguments: object) -> str:
            done = subprocess.run([BIN / "assay", *arguments], env=environment, capture_output=True, text=True)
            return sys.exit(f"assay {arguments[0]} failed: {done.stderr}") if done.returncode else done.stdout

        matrices = {size: asyncio.run(add_matrix(Home(Path(folder)), size)) for size in sizes}
        command = [BIN / "assay", "serve", "--port", "0", "--bench-port", "0"]
        with server(command, path="/login", env=environment) as link:
            headers = {"Authorization": f"Bearer {assay('token', 'create').strip()}", "Accept": "application/json"}
            url = link.partition("/login")[0]
            with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=120) as http:
                http.get(link)
                small, large = (
                    dict(time_all(assay, http, model, Path(folder, f"bank{size}"), size, matrices[size]))
                    for size in sizes
                )
    print(f"{'seconds, by questions':<28}{sizes[0]:>8,}{sizes[1]:>8,}{'ratio':>8}")
    for name in small:
        print(f"{name:<28}{small[name]:>8.3f}{large[name]:>8.3f}{large[name] / small[name]:>8.1f}")
    if steep := [name for name in small if large[name] > MOST_RATIO * small[name]]:
        sys.exit(f"Missed: at most {MOST_RATIO} times the time for {GROWTH} times the size, in {'; '.join(steep)}.")


if __name__ == "__main__":
    main()
