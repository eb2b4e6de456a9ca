"""`assay experiment`: its commands and their flags."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

commands = typer.Typer(help="Run and rank models × instructions × agents.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The experiment's name.")]
AsJson = Annotated[bool, Option("--json", help="Print the REST object as one JSON document.")]
Repeatable = list[str] | None


@commands.command()
def run(
    name: Name,
    models: Annotated[Repeatable, Option("--model", help="As for `assay run`. Repeatable.")] = None,
    instructions: Annotated[Repeatable, Option("--instruction", help='Repeatable. "" is the default one.')] = None,
    agents: Annotated[Repeatable, Option("--agent", help="As for `assay run`. Repeatable.")] = None,
    banks: Annotated[list[Path] | None, Option("--bank", exists=True, file_okay=False, resolve_path=True)] = None,
    questions: Annotated[
        Repeatable, Option(metavar="ID,ID", help="Default: all of the banks, else of the catalog.")
    ] = None,
    base_url: Annotated[str | None, Option(help="The endpoint of the models that are not in the settings.")] = None,
    parallel: Annotated[int | None, Option(min=1, help="Attempts at once in each variant.")] = None,
    repeats: Annotated[int, Option(min=1, help="Attempts per question.")] = 1,
    max_turns: Annotated[int, Option(min=1, help="Model calls per attempt.")] = 50,
    timeout: Annotated[float, Option(min=1, help="Seconds per attempt.")] = 600,
    max_cost: Annotated[float | None, Option(metavar="USD", help="The spending cap of each variant.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run every variant on the same questions. Exits with 0 if all completed, 1 if not, 2 for bad usage."""
    from control_plane.cli.experiment_calls import run_matrix

    matrix = {
        "experiment": name,
        "instructions": instructions or [],
        "banks": [str(bank) for bank in banks or []],
        "question_ids": ",".join(questions or []).split(","),
        "all_questions": not questions,
        "max_parallelism": parallel,
        "repeats": repeats,
        "max_turns": max_turns,
        "timeout_seconds": timeout,
        "max_cost_usd": max_cost,
    }
    raise typer.Exit(asyncio.run(run_matrix(matrix, agents or ["adk"], models or [], base_url, as_json=as_json)))


@commands.command("list")
def list_(as_json: AsJson = False) -> None:
    """List your experiments, and those that others share."""
    from control_plane.cli.experiment_calls import list_experiments

    asyncio.run(list_experiments(as_json=as_json))


@commands.command()
def show(
    name: Name, owner: Annotated[str | None, Option(help="Who shared it.")] = None, as_json: AsJson = False
) -> None:
    """Show the ranking, the efficient frontier and the grid of questions."""
    from control_plane.cli.experiment_calls import show_experiment

    asyncio.run(show_experiment(name, owner, as_json=as_json))


@commands.command()
def add(
    name: Name, campaign_ids: Annotated[list[str], typer.Argument(metavar="ID...")], as_json: AsJson = False
) -> None:
    """File campaigns under an experiment, new or not."""
    from control_plane.cli.experiment_calls import file_under

    asyncio.run(file_under(name, campaign_ids, as_json=as_json))


@commands.command()
def cancel(name: Name, as_json: AsJson = False) -> None:
    """Cancel each of its campaigns that has not ended."""
    from control_plane.cli.experiment_calls import cancel_experiment

    asyncio.run(cancel_experiment(name, as_json=as_json))


@commands.command()
def history(
    question_set: Annotated[str, typer.Argument(metavar="SET", help="Its name or id.")], as_json: AsJson = False
) -> None:
    """Show the score over time on a question set."""
    from control_plane.cli.experiment_calls import show_history

    asyncio.run(show_history(question_set, as_json=as_json))
