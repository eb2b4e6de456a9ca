"""`assay backup`, `restore` and `prune`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from control_plane.home import Home

commands = typer.Typer()


@commands.command()
def backup(file: Annotated[Path, typer.Argument(resolve_path=True, help="A new file, such as assay.tar.gz.")]) -> None:
    """Copy the whole home, keys included, into one archive. The home may be in use."""
    from control_plane.upkeep.backup import back_up

    back_up(Home.from_environment(), file)
    print(f"Wrote {file}. It holds the home's keys, so keep it private.")


@commands.command()
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, resolve_path=True)]) -> None:
    """Fill an empty home from a backup. Campaigns that were running wait for `assay resume`."""
    import asyncio

    from control_plane.upkeep import backup

    asyncio.run(backup.restore(home := Home.from_environment(), file))
    print(f"Restored {home.root}.")


@commands.command()
def prune(
    older_than: Annotated[float, typer.Option(min=0, metavar="DAYS", help="Since the campaign ended.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the REST object as one JSON document.")] = False,
) -> None:
    """Remove old attempts' inputs and scratch files. Grades, transcripts and submitted files stay."""
    import asyncio

    from control_plane.cli.connection import call

    pruned = asyncio.run(call("POST", "/api/prune", json={"older_than_days": older_than, "dry_run": dry_run}))
    freed = f"{pruned['bytes'] / 1e6:,.1f} MB. Attempts: {pruned['attempts']:,}. Campaigns: {pruned['campaigns']:,}."
    print(json.dumps(pruned) if as_json else f"{'Would free' if dry_run else 'Freed'} {freed}")
