"""Free space in the home. A full disk fails an agent's commands, and that must never be taken for its answer."""

import os
from contextlib import suppress

from control_plane.home import Home

_LOW_BYTES = 64 * 2**20
_RESERVE_BYTES = 2 * 2**20


def disk_problem(home: Home) -> str | None:
    space = os.statvfs(home.root)
    free, size = space.f_bavail * space.f_frsize, space.f_blocks * space.f_frsize
    if free >= min(_LOW_BYTES, size / 50):
        return None
    return f"The disk that holds Assay's home is full ({free / 2**20:.1f} MiB free). Make room, then resume."


def keep_reserve(home: Home) -> None:
    """Room for the database to record a pause in, should the disk fill up."""
    with suppress(OSError):
        if not home.reserve.exists() or home.reserve.stat().st_size < _RESERVE_BYTES:
            home.reserve.write_bytes(os.urandom(_RESERVE_BYTES))


def release_reserve(home: Home) -> None:
    home.reserve.unlink(missing_ok=True)
