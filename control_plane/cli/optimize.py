"""`assay optimize` and its flags."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from assay_core.errors import InvalidInput

commands = typer.Typer()

_WITH_RESUME = {"resume", "max_cost", "as_json"}


@commands.command()
def optimize(
    context: typer.Context,
    max_cost: Annotated[
        float | None, Option(metavar="USD", help="The cap on all campaigns and proposals together. Required.")
    ] = None,
    banks: Annotated[
        list[Path] | None, Option("--bank", metavar="DIR", exists=True, file_okay=False, resolve_path=True)
    ] = None,
    questions: Annotated[
        list[str] | None, Option(metavar="ID,ID", help="Default: all of the banks, else of the catalog.")
    ] = None,
    model: Annotated[str | None, Option(help="The agent's model, as for `assay run`.")] = None,
    base_url: Annotated[str | None, Option(help="The endpoint of the agent's model.")] = None,
    proposer: Annotated[str | None, Option(help="The model that proposes. Default: the agent's.")] = None,
    instruction: Annotated[str | None, Option(help="The one to improve. Default: the built-in agent's.")] = None,
    rounds: Annotated[int, Option(min=1, max=8, help="The most proposals to make.")] = 3,
    seed: Annotated[int, Option(min=0, help="Decides which question is in which part.")] = 0,
    experiment: Annotated[str | None, Option(help="The name to file the campaigns under.")] = None,
    parallel: Annotated[int | None, Option(min=1, help="Attempts at once. Default: the server's cap.")] = None,
    repeats: Annotated[int, Option(min=1, help="Attempts per question.")] = 1,
    max_turns: Annotated[int, Option(min=1, help="Model calls per attempt.")] = 50,
    timeout: Annotated[float, Option(min=1, help="Seconds per attempt.")] = 600,
    resume: Annotated[str | None, Option(metavar="ID", help="Go on with an earlier one, or show its result.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the REST object as one JSON document.")] = False,
) -> None:
    """Search for a better instruction. Exits with 0 on any conclusion, 1 if it stopped short, 2 for bad usage."""
    from control_plane.cli.optimize_calls import resume_optimization, start_optimization

    if resume:
        sources = [context.get_parameter_source(name) for name in context.params.keys() - _WITH_RESUME]
        if any(source and source.name != "DEFAULT" for source in sources):
            raise InvalidInput("--resume takes only --max-cost and --json. The rest was fixed at the start.")
        raise typer.Exit(asyncio.run(resume_optimization(resume, max_cost, as_json=as_json)))
    if max_cost is None:
        raise InvalidInput("Optimizing runs many campaigns, so it needs a spending cap: --max-cost USD.")
    flags = {
        "agent": "adk",
        "banks": [str(bank) for bank in banks or []],
        "question_ids": ",".join(questions or []).split(","),
        "all_questions": not questions,
        "model_name": model,
        "base_url": base_url,
        "proposer": proposer,
        "instruction": instruction,
        "rounds": rounds,
        "seed": seed,
        "experiment": experiment,
        "max_parallelism": parallel,
        "repeats": repeats,
        "max_turns": max_turns,
        "timeout_seconds": timeout,
        "max_cost_usd": max_cost,
    }
    raise typer.Exit(asyncio.run(start_optimization(flags, as_json=as_json)))
