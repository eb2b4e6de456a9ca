"""`assay public`: lists and runs public benchmarks."""

import asyncio
import json
import os
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer import Argument, Option

from assay_core.errors import InvalidInput
from control_plane.cli.experiments import AsJson

commands = typer.Typer(help="List and run the public benchmarks of inspect_evals.", no_args_is_help=True)

_PATH = "/api/evaluations/public-benchmarks"


@commands.command("list")
def list_(
    words: Annotated[list[str] | None, Argument(help="Words that must all be in its name or description.")] = None,
    offline: Annotated[bool, Option("--offline", help="Only those that need nothing but a model.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the tasks, and what each needs."""
    from control_plane.cli.connection import call
    from control_plane.cli.output import _print_table, say

    listing = asyncio.run(call("GET", _PATH, params={"search": " ".join(words or []), "offline": offline}))
    if as_json:
        print(json.dumps(listing))
    elif found := listing["benchmarks"]:
        rows = [[one["task"], one["group"], str(one["samples"] or ""), ", ".join(one["needs"])] for one in found]
        _print_table(["Task", "Group", "Samples", "Needs"], rows)
    else:
        say("No task matches.")


@commands.command()
def run(
    task: Annotated[str, Argument(help="Its name in `assay public list`.")],
    model: Annotated[str | None, Option(help="As for `assay run`.")] = None,
    base_url: Annotated[str | None, Option(help="The model's endpoint.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Run only the first so many samples.")] = None,
    repeats: Annotated[int | None, Option(min=1, help="Attempts per sample. Default: the task's.")] = None,
    parallel: Annotated[int | None, Option(min=1, help="Samples at once.")] = None,
    max_cost: Annotated[float | None, Option(metavar="USD", help="The spending cap.")] = None,
    score: Annotated[str | None, Option(help="Which of the task's scores counts. Default: the first.")] = None,
    scale: Annotated[tuple[float, float], Option(metavar="WORST BEST", help="The range of that score.")] = (0, 1),
    arguments: Annotated[list[str] | None, Option("-T", metavar="NAME=VALUE", help="A task's argument.")] = None,
    experiment: Annotated[str | None, Option(help="The experiment to file it under.")] = None,
    unconfined: Annotated[bool, Option("--unconfined", help="Allow Inspect's `local` sandbox.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run one task as a campaign. Exits with 0 if it completed, 1 if not, 2 for bad usage."""
    request = {
        "task": task,
        "limit": limit,
        "repeats": repeats,
        "max_parallelism": parallel,
        "max_cost_usd": max_cost,
        "score": score,
        "scale": scale,
        "arguments": dict(map(_argument, arguments or [])),
        "experiment": experiment,
        "unconfined": unconfined,
    }
    raise typer.Exit(asyncio.run(_run(request, model, base_url, as_json=as_json)))


def _argument(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InvalidInput(f"Write -T as NAME=VALUE, not {text!r}.")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value


async def _run(request: dict[str, Any], model: str | None, base_url: str | None, *, as_json: bool) -> int:
    from control_plane.cli.campaigns import _see_through
    from control_plane.cli.connection import connect
    from control_plane.cli.launch_request import complete_request
    from control_plane.home import Home
    from control_plane.settings import load_settings

    home = Home.from_environment()
    flags = {"agent": "adk", "model_name": model, "base_url": base_url, "all_questions": True}
    chosen = complete_request(flags, load_settings(home.config, os.environ), os.environ)
    request |= {name: chosen[name] for name in ("model_name", "base_url", "api_key") if name in chosen}
    async with connect(home) as connection:
        return await _see_through(connection, lambda plane: plane.call("POST", _PATH, json=request), as_json=as_json)
