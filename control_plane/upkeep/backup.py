"""A whole home as one tar archive. It can be made while the home is in use."""

import os
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from assay_core.database import Database
from assay_core.errors import AssayError, Conflict, InvalidInput
from assay_core.migrations import copy_database
from assay_core.paths import remove_tree
from control_plane.address import try_lock
from control_plane.campaigns.recovery import settle_stranded
from control_plane.campaigns.states import CampaignStatus
from control_plane.home import Home
from control_plane.store.campaigns import CampaignStore
from control_plane.store.tables import MIGRATIONS, Table

_RESTORED = "It was running when its home was backed up."
# tar's exit code when a file changed or vanished while it was read, as those of running attempts do.
_CHANGED = 1


def back_up(home: Home, target: Path) -> None:
    """Copies in the order in which things refer to each other: our database, the benchmark server's, then files."""
    if not home.database.exists():
        raise InvalidInput(f"{home.root} holds no database yet. Check ASSAY_HOME.")
    if target.exists() or target.is_relative_to(home.root):
        raise InvalidInput(f"Name a new file outside the home, not {target}.")
    databases = [path for path in (home.database, home.bench_store / "bench.db") if path.exists()]
    passing = [home.lock, home.address, home.reserve, home.bench_store / "server.lock"]
    passing += [Path(f"{path}{suffix}") for path in databases for suffix in ("", "-wal", "-shm")]
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".assay-") as scratch:
        names = [str(path.relative_to(home.root)) for path in databases]
        for path, name in zip(databases, names, strict=True):
            Path(scratch, name).parent.mkdir(exist_ok=True)
            copy_database(path, Path(scratch, name))
        (archive := Path(scratch, "archive")).touch(mode=0o600)
        # By name, an attempt's transcript and outcome come before its workspace, which so holds all that they tell of.
        command = ["tar", "--create", "--gzip", "--sort=name", f"--file={archive}", f"--directory={scratch}", *names]
        command += ["--anchored", *(f"--exclude=./{path.relative_to(home.root)}" for path in passing)]
        _tar([*command, f"--directory={home.root}", "."], tolerated=_CHANGED)
        archive.replace(target)


async def restore(home: Home, archive: Path) -> None:
    with try_lock(home) as held:
        if not held or set(home.root.iterdir()) - {home.lock}:
            raise Conflict(f"{home.root} is in use or not empty. Set ASSAY_HOME to a new folder.")
        try:
            ours = ["--no-same-owner", "--no-same-permissions", "--no-overwrite-dir"]
            _tar(["tar", "--extract", f"--file={archive}", f"--directory={home.root}", *ours])
            if not home.database.exists():
                raise InvalidInput(f"{archive} is not a backup of a home.")
            await _hold_campaigns(home)
        except AssayError:
            remove_tree(*set(home.root.iterdir()) - {home.lock})
            raise


async def _hold_campaigns(home: Home) -> None:
    """The original may have gone on with them, so the copy does not spend money by itself."""
    with closing(Database(home.database, Table.metadata, MIGRATIONS)) as database:
        store = CampaignStore(database)
        await settle_stranded(home, store)
        for campaign in await store.in_states([CampaignStatus.PAUSED, CampaignStatus.DRAFT]):
            if campaign.interrupted:
                await store.note(campaign.campaign_id, interrupted=False, error=_RESTORED)


def _tar(command: list[str], tolerated: int = 0) -> None:
    environment = {"PATH": os.environ.get("PATH", os.defpath)}
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment, check=False)
    if done.returncode not in {0, tolerated}:
        raise InvalidInput(" ".join(done.stderr.strip().splitlines()[-3:]))
