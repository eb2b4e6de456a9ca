"""The commands and their flags."""

import os
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any

import typer

from assay_core.errors import AssayError, InvalidInput
from control_plane.cli import compare_commands, datasets, experiments, export, optimize, public, upkeep

app = typer.Typer(
    help="Find out whether your AI agent got better, and why.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
config = typer.Typer(help="Change settings.", no_args_is_help=True)
token = typer.Typer(help="Manage API tokens.", no_args_is_help=True)
bank = typer.Typer(help="Work on a bank of questions.", no_args_is_help=True)
user = typer.Typer(help="Manage accounts.", no_args_is_help=True)
app.add_typer(user, name="user")
app.add_typer(bank, name="bank")
app.add_typer(config, name="config")
app.add_typer(token, name="token")
app.add_typer(experiments.commands, name="experiment")
app.add_typer(public.commands, name="public")
app.add_typer(export.bundle, name="bundle")
app.command()(export.export)
app.add_typer(compare_commands.commands)
app.add_typer(upkeep.commands)
app.add_typer(optimize.commands)
app.add_typer(datasets.commands)

Option = typer.Option
CampaignId = Annotated[str, typer.Argument(metavar="ID", help="A campaign's id, or the start of it.")]
AsJson = Annotated[bool, Option("--json", help="Print the REST object as one JSON document.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Pause when agent and judges have spent this much.")]
NoMaxCost = Annotated[bool, Option("--no-max-cost", help="Go on without a spending cap.")]
Banks = Annotated[
    list[Path] | None,
    Option(
        "--bank", metavar="DIR", exists=True, file_okay=False, resolve_path=True, help="A bank's folder. Repeatable."
    ),
]


def _run(command: Coroutine[Any, Any, int | None]) -> None:
    import uvloop

    raise typer.Exit(uvloop.run(command) or 0)


@app.command()
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 5173,
    bench_port: Annotated[int, Option(min=0, max=65535, help="The local benchmark server's port.")] = 8080,
    banks: Banks = None,
    demo: Annotated[bool, Option("--demo", help="On an empty home, first run the starter bank's solutions.")] = False,
) -> None:
    """Run the control plane, and a local benchmark server unless another is configured."""
    from control_plane.cli.serve import serve_forever

    _run(serve_forever(host, port, bench_port, banks or [], demo=demo))


@app.command()
def run(
    banks: Banks = None,
    questions: Annotated[
        list[str] | None, Option(metavar="ID,ID", help="Default: all of the given banks, else of the catalog.")
    ] = None,
    agent: Annotated[
        str, Option(help="adk, reference, noop, recorded, adk:DIR, cmd:COMMAND, remote:URL, or a name from `agents`.")
    ] = "adk",
    agent_folder: Annotated[Path | None, Option(resolve_path=True, help="The code of a cmd: agent.")] = None,
    agent_python: Annotated[Path | None, Option(resolve_path=True, help="Your agent's virtual environment.")] = None,
    model: Annotated[str | None, Option(help="PROVIDER/NAME, or a name from `models`. Default: llm.model.")] = None,
    base_url: Annotated[str | None, Option(help="The model's endpoint, if it is not the provider's own.")] = None,
    label: Annotated[str | None, Option(help="A name for the campaign.")] = None,
    instruction: Annotated[str | None, Option(help="Replaces the built-in agent's instruction.")] = None,
    parallel: Annotated[int | None, Option(min=1, help="Attempts at once. Default: the server's cap.")] = None,
    repeats: Annotated[int, Option(min=1, help="Attempts per question.")] = 1,
    max_turns: Annotated[int, Option(min=1, help="Model calls per attempt.")] = 50,
    timeout: Annotated[float, Option(min=1, help="Seconds per attempt.")] = 600,
    network: Annotated[bool, Option("--network", help="Let the agent's tools reach the network.")] = False,
    max_cost: MaxCost = None,
    unconfined: Annotated[bool, Option("--unconfined", help="Run the agent's commands with no sandbox.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only forecast cost, time and detectable change.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run one campaign until it ends or pauses. Exits with 0 if it completed, 1 if not, 2 for bad usage."""
    from control_plane.cli.campaigns import run_campaign

    request = {
        "banks": [str(bank) for bank in banks or []],
        "question_ids": ",".join(questions or []).replace(";", ",").split(","),
        "all_questions": not questions,
        "agent": agent,
        "agent_folder": agent_folder and str(agent_folder),
        "agent_python": agent_python and str(agent_python),
        "model_name": model,
        "base_url": base_url,
        "label": label,
        "instruction": instruction,
        "max_parallelism": parallel,
        "repeats": repeats,
        "max_turns": max_turns,
        "timeout_seconds": timeout,
        "network": network,
        "max_cost_usd": max_cost,
        "unconfined": unconfined,
    }
    _run(run_campaign(request, as_json=as_json, dry_run=dry_run))


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List your campaigns, the latest first."""
    from control_plane.cli.campaigns import list_campaigns

    _run(list_campaigns(as_json=as_json))


@app.command()
def show(campaign_id: CampaignId, as_json: AsJson = False) -> None:
    """Show a campaign and its attempts."""
    from control_plane.cli.campaigns import show_campaign

    _run(show_campaign(campaign_id, as_json=as_json))


@app.command()
def cancel(campaign_id: CampaignId, as_json: AsJson = False) -> None:
    """Stop a campaign for good. Work that is already being graded is kept."""
    from control_plane.cli.campaigns import cancel_campaign

    _run(cancel_campaign(campaign_id, as_json=as_json))


@app.command()
def resume(
    campaign_id: CampaignId, max_cost: MaxCost = None, no_max_cost: NoMaxCost = False, as_json: AsJson = False
) -> None:
    """Go on with a paused or interrupted campaign. Waits and exits like `run`."""
    from control_plane.cli.campaigns import continue_campaign

    _run(continue_campaign(campaign_id, "resume", _cap(max_cost, no_max_cost), as_json=as_json))


@app.command()
def retry(
    campaign_id: CampaignId, max_cost: MaxCost = None, no_max_cost: NoMaxCost = False, as_json: AsJson = False
) -> None:
    """Redo the attempts that have no score, or only their grading. Waits and exits like `run`."""
    from control_plane.cli.campaigns import continue_campaign

    _run(continue_campaign(campaign_id, "retry", _cap(max_cost, no_max_cost), as_json=as_json))


@app.command()
def regrade(
    campaign_id: Annotated[str | None, typer.Argument(metavar="ID", help="A preview needs none.")] = None,
    preview: Annotated[bool, Option("--preview", help="Only say what would change, in all your campaigns.")] = False,
    ask_judges: Annotated[bool, Option("--ask-judges", help="With --preview: pay ID's judges now, not later.")] = False,
    max_cost: MaxCost = None,
    no_max_cost: NoMaxCost = False,
    as_json: AsJson = False,
) -> None:
    """Grade the stored submissions under the current rubric and judges. Waits and exits like `run`."""
    from control_plane.cli.regrade import regrade_campaign

    cap = _cap(max_cost, no_max_cost)
    _run(regrade_campaign(campaign_id, cap, preview=preview, ask_judges=ask_judges, as_json=as_json))


@app.command()
def override(
    campaign_id: CampaignId,
    attempt: Annotated[int, typer.Argument(min=1, help="The attempt's number in the campaign, from 1.")],
    criterion: Annotated[str, typer.Argument(help="The criterion's id.")],
    verdict: Annotated[str, typer.Argument(help="pass, fail or withdraw.")],
    reason: Annotated[str, Option(help="Why. It is kept in the attempt's history.")],
    as_json: AsJson = False,
) -> None:
    """Set the verdict on one criterion yourself. The score follows."""
    from control_plane.cli.regrade import override_criterion

    verdicts = {"pass": True, "fail": False, "withdraw": None}
    if verdict not in verdicts:
        raise InvalidInput(f"The verdict is pass, fail or withdraw, not {verdict!r}.")
    request = {"criterion_id": criterion, "passed": verdicts[verdict], "reason": reason}
    _run(override_criterion(campaign_id, attempt, request, as_json=as_json))


def _cap(max_cost: float | None, no_max_cost: bool) -> dict[str, Any]:
    return {"max_cost_usd": max_cost} if max_cost is not None or no_max_cost else {}


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the wiring, without calling any model. Exits with 1 if a check fails."""
    from control_plane.cli.doctor import examine

    _run(examine(as_json=as_json))


@app.command()
def mcp() -> None:
    """Serve MCP on standard input and output, for a coding agent."""
    from control_plane.mcp.stdio import serve_stdio

    _run(serve_stdio())


@user.command("add")
def user_add(
    name: str,
    password: Annotated[str, Option(prompt=True, hide_input=True, confirmation_prompt=True)],
    admin: Annotated[bool, Option("--admin", help="May change settings, and name paths, commands and URLs.")] = False,
) -> None:
    """Create an account on a shared server."""
    from control_plane.cli.connection import call

    async def add() -> None:
        added = await call("POST", "/api/users", json={"name": name, "password": password, "admin": admin})
        print(f"{added['user_id']} can now sign in.")

    _run(add())


@bank.command("check")
def bank_check(
    folder: Annotated[Path, typer.Argument(metavar="DIR", exists=True, file_okay=False, resolve_path=True)],
    as_json: AsJson = False,
) -> None:
    """Find what is wrong with a bank, without calling any model. Exits with 1 if anything is."""
    from control_plane.cli.bank import check

    _run(check(folder, as_json=as_json))


@config.command("set")
def config_set(assignments: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...")]) -> None:
    """Write settings to config.yaml. An empty value removes one."""
    from control_plane.config_file import change_settings
    from control_plane.home import Home
    from control_plane.settings import ENVIRONMENT

    if not all("=" in assignment for assignment in assignments):
        raise InvalidInput("Write each setting as KEY=VALUE, such as `assay config set max_concurrency=8`.")
    changes = {key.strip(): value.strip() for key, _, value in (text.partition("=") for text in assignments)}
    home = Home.from_environment()
    for key in change_settings(home, changes):
        print(
            f"Note: {key} was for another endpoint, and is removed. Set it again if it is still right.", file=sys.stderr
        )
    print(f"Wrote {', '.join(changes)} to {home.config}.")
    for variable, key in ENVIRONMENT.items():
        if key in changes and os.environ.get(variable):
            print(f"Note: {variable} is set, and overrides {key}.", file=sys.stderr)


@token.command("create")
def token_create(name: Annotated[str, Option(help="What the token is for.")] = "API token") -> None:
    """Print a new API token of the home's owner, and nothing else."""
    from control_plane.cli.connection import call

    async def create() -> None:
        print((await call("POST", "/api/tokens", json={"name": name}))["token"])

    _run(create())


def main() -> None:
    try:
        app()
    except (AssayError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInput) else 1)
