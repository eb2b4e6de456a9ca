"""Catalog queries and graded submissions against `mat-bench serve`, over HTTP."""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import aiohttp
import uvloop
from common import BIN, PLAIN_PATH, server, write_bank

TOKEN = "the-benchmarks-token"
QUERIES = {
    "a page": "limit=50",
    "filters": "domain=battery&tags=batch3",
    "text search": "q=number+7&limit=500",
    "a page with facets": "paged=true&limit=50",
    "filters with facets": "paged=true&limit=50&domain=battery&task_type=simulation&q=file",
    "the whole catalog": "",
}


async def time_queries(http: aiohttp.ClientSession, repeats: int) -> None:
    print(f"{'query (target: under 50 ms)':<30}{'returned':>10}{'median ms':>11}{'worst ms':>10}")
    for name, query in QUERIES.items():
        times = []
        for _ in range(repeats):
            began = time.perf_counter()
            async with http.get(f"questions?{query}") as response:
                body = await response.read()
            times.append(1000 * (time.perf_counter() - began))
        found = json.loads(body)
        count = len(found["questions"] if isinstance(found, dict) else found)
        print(f"{name:<30}{count:>10}{median(times):>11.1f}{max(times):>10.1f}")


async def call(http: aiohttp.ClientSession, method: str, path: str, **options) -> dict:
    async with http.request(method, path, **options) as response:
        return await response.json()


async def grade_a_run(http: aiohttp.ClientSession, submissions: int, parallel: int) -> float:
    """Submissions a second, from the first one sent to the last grade read. Every other answer is wrong."""
    session = await call(http, "POST", "sessions", json={"model_name": "benchmark"})
    run = await call(http, "POST", f"runs?session_id={session['session_id']}", json={"limit": submissions})
    waiting, misgraded = enumerate(run["question_ids"]), []

    async def client() -> None:
        for number, question_id in waiting:
            right = number % 2 == 0
            form = aiohttp.FormData(default_to_multipart=True)
            form.add_field("meta", json.dumps({"answer": f"The file holds {42 if right else 43}."}))
            path = f"submit/{question_id}?run_id={run['run_id']}"
            job = await call(http, "POST", path, data=form, headers={"Idempotency-Key": "first"})
            while job["status"] not in {"completed", "failed"}:
                job = await call(http, "GET", f"grading-jobs/{job['job_id']}?wait=30")
            if job["status"] == "failed" or job["result"]["passed"] != right:
                misgraded.append(question_id)

    began = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(parallel)))
    if misgraded:
        sys.exit(f"{len(misgraded)} submissions were misgraded, so the time means nothing.")
    return len(run["question_ids"]) / (time.perf_counter() - began)


async def measure_server(url: str, options: argparse.Namespace) -> None:
    async with aiohttp.ClientSession(f"{url}/", headers={"X-API-Token": TOKEN}, raise_for_status=True) as http:
        await time_queries(http, options.repeats)
        # Not timed: it starts the verifier processes.
        await grade_a_run(http, 2 * options.parallel, options.parallel)
        rates = [await grade_a_run(http, options.submissions, options.parallel) for _ in range(options.rounds)]
    each = ", ".join(f"{rate:.0f}" for rate in rates)
    print(f"\nSubmissions graded a second (target: 200 or more): median {median(rates):.0f} of {each}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=30, help="of each query")
    parser.add_argument("--submissions", type=int, default=2000, help="a round, one to a question")
    parser.add_argument("--parallel", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        bank = write_bank(Path(scratch, "bank"), options.questions)
        command = [BIN / "mat-bench", "serve", "--port", "0", "--question-bank-dir", bank]
        environment = {"HOME": scratch, "PATH": PLAIN_PATH, "MAT_BENCH_OPERATOR_TOKEN": TOKEN}
        began = time.perf_counter()
        with server(command, env=environment, cwd=scratch) as url:
            print(f"Serving {options.questions} questions after {time.perf_counter() - began:.1f} s\n")
            uvloop.run(measure_server(url, options))


if __name__ == "__main__":
    main()
