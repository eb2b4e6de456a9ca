"""Frees the space that old attempts take, and keeps all that their grades rest on."""

import asyncio
import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, Field

from assay_core.paths import remove_tree
from control_plane.accounts import User
from control_plane.attempt.folder import AttemptFolder
from control_plane.campaigns.states import ENDED_CAMPAIGNS
from control_plane.home import Home
from control_plane.store.campaigns import CampaignStore

_PATHS_A_COMMAND = 200


class PruneRequest(BaseModel):
    older_than_days: float = Field(ge=0, allow_inf_nan=False)
    dry_run: bool = False


class Pruned(BaseModel):
    campaigns: int = 0
    attempts: int = 0
    bytes: int = 0


async def prune(user: User, home: Home, store: CampaignStore, request: PruneRequest) -> Pruned:
    """Of everyone's scored attempts. One without a score may yet be retried from its workspace."""
    user.require_admin("prune workspaces")
    pruned, before = Pruned(), time.time() - request.older_than_days * 86_400
    for campaign in await store.in_states(ENDED_CAMPAIGNS):
        if campaign.updated_at <= before:
            _, _, attempts = await store.with_attempts(campaign.campaign_id, lambda row: row)
            kept = {
                AttemptFolder(home.attempt_folder(row.campaign_id, row.position)): row.work.artifacts
                for row in attempts
                if row.work and row.score is not None
            }
            await asyncio.to_thread(_prune_campaign, kept, pruned, dry_run=request.dry_run)
    return pruned


def _prune_campaign(kept: dict[AttemptFolder, list[str]], pruned: Pruned, *, dry_run: bool) -> None:
    spare = [paths for folder, artifacts in kept.items() if (paths := list(_spare(folder, artifacts)))]
    paths = [path for some in spare for path in some]
    pruned.campaigns += bool(spare)
    pruned.attempts += len(spare)
    pruned.bytes += sum(map(_size, paths))
    for start in range(0, 0 if dry_run else len(paths), _PATHS_A_COMMAND):
        batch = paths[start : start + _PATHS_A_COMMAND]
        folders = [path for path in batch if path.is_dir() and not path.is_symlink()]
        remove_tree(*folders)
        for path in set(batch) - set(folders):
            with suppress(PermissionError):
                path.unlink()


def _spare(folder: AttemptFolder, artifacts: Collection[str]) -> Iterator[Path]:
    yield from (path for path in (folder.home, folder.tmp) if path.exists())
    needed = {folder.workspace / name for name in artifacts}
    # These are real folders: a path through a link is never submitted.
    above = {folder.workspace / parent for name in artifacts for parent in PurePosixPath(name).parents}
    for parent in above | {folder.workspace}:
        with suppress(OSError):
            yield from set(parent.iterdir()) - needed - above


def _size(path: Path) -> int:
    inside = () if path.is_symlink() else (Path(top, name) for top, _, names in os.walk(path) for name in names)
    total = 0
    with suppress(OSError, RecursionError):
        for file in (path, *inside):
            total += file.lstat().st_blocks * 512
    return total
