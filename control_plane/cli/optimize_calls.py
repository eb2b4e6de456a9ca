"""What `assay optimize` asks of the control plane, and how it prints the answer."""

import json
import os
from typing import Any
from urllib.parse import quote

from assay_core.process import stop_requested
from assay_core.terminal import dollars, plain
from control_plane.cli.campaigns import _until
from control_plane.cli.connection import Connection, connect, finish_guests
from control_plane.cli.launch_request import complete_request
from control_plane.cli.output import _number, _print_table, say
from control_plane.home import Home
from control_plane.model_choice import stored_key
from control_plane.server import Expected
from control_plane.settings import load_settings

Json = dict[str, Any]
_OPTIMIZATIONS = "/api/evaluations/optimizations"


async def start_optimization(flags: Json, *, as_json: bool) -> int:
    home = Home.from_environment()
    request = complete_request(flags, load_settings(home.config, os.environ), os.environ)
    async with connect(home, Expected()) as connection:
        if not request["max_parallelism"]:
            request["max_parallelism"] = (await connection.call("GET", "/api/server"))["max_concurrency"]
        return await _follow(connection, await connection.call("POST", _OPTIMIZATIONS, json=request), as_json=as_json)


async def resume_optimization(job_id: str, max_cost: float | None, *, as_json: bool) -> int:
    home, path = Home.from_environment(), f"{_OPTIMIZATIONS}/{quote(job_id, safe='')}"
    async with connect(home, Expected()) as connection:
        job, key = await connection.call("GET", path), None
        if used := job["key_fingerprint"]:
            key = stored_key(
                job["model_name"], job["base_url"], load_settings(home.config, os.environ), os.environ, used
            )
        job = await connection.call("POST", f"{path}/resume", json={"max_cost_usd": max_cost, "api_key": key})
        return await _follow(connection, job, as_json=as_json)


async def _follow(connection: Connection, job: Json, *, as_json: bool) -> int:
    stop, path, told = stop_requested(), f"{_OPTIMIZATIONS}/{job['id']}", set()
    sizes = ", ".join(f"{len(run['question_ids'])} to {part} on" for part, run in job["parts"].items())
    say(f"Optimization {job['id']}, filed under {job['experiment']}. Questions: {sizes}.")
    while job["status"] == "running" and not stop.is_set():
        job = await connection.call("GET", path, params={"wait": 1})
        for candidate in job["candidates"]:
            for part, trial in candidate["trials"].items():
                if trial["campaign_id"] not in told:
                    told.add(trial["campaign_id"])
                    say(f"{_name(candidate)} on the {part} part: campaign {trial['campaign_id'][:12]}")
    if stop.is_set() and connection.private:
        await connection.private.services.optimizations.errands.close()
        await connection.private.services.scheduler.close()
        job = await connection.call("GET", path)
    if as_json:
        print(json.dumps(job))
    else:
        _print(job)
    if job["status"] != "completed":
        say(job["error"] or ("It goes on in the server." if job["status"] == "running" else "It was cancelled."))
        say(f"To take it up again: assay optimize --resume {job['id']}")
    await _until(stop, finish_guests(connection))
    return 0 if job["status"] == "completed" else 1


def _name(candidate: Json) -> str:
    return f"Candidate {candidate['number']}" if candidate["number"] else "Original"


def _print(job: Json) -> None:
    def cell(trial: Json | None) -> str:
        return f"{_number(trial['score'])} ({trial['scored']}/{trial['attempts']})" if trial else "-"

    rows = [
        [_name(one), *(cell(one["trials"].get(part)) for part in job["parts"]), plain(one["note"])]
        for one in job["candidates"]
    ]
    _print_table(["Instruction", "Learn", "Select", "Report", "Proposer's note"], rows)
    proposer = dollars(job["proposer_spent"]["cost_usd"])
    print(f"Spent {dollars(job['spent_usd'])} of {dollars(job['max_cost_usd'])}, the proposer's {proposer} included.")
    if job["conclusion"]:
        print(plain(job["conclusion"]))
    if job["outcome"] == "improved":
        print("\nThe new instruction, written by a model:", *map(plain, job["instruction"].splitlines()), sep="\n")
