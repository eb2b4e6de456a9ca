"""Under root, each attempt's commands run as a user of their own: root owns the devices, and has no process limit."""

import os
import secrets
from functools import cache
from pathlib import Path

# Capabilities, by their numbers in the kernel.
CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID, SETPCAP, SYS_ADMIN = 0, 1, 3, 5, 6, 7, 8, 21
# Above the ranges that systems give to people and to containers.
_SPARE_IDS = range(0x7000_0000, 0x7FFE_0000)


def spare_uid(*needed: int) -> int | None:
    """An id that no account has, or None if this process is not root with the capabilities to use one."""
    held = _root_capabilities()
    if all(held >> number & 1 for number in (CHOWN, DAC_OVERRIDE, FOWNER, KILL, SETGID, SETUID, *needed)):
        return secrets.choice(_SPARE_IDS)
    return None


def hand_over(top: Path, uid: int) -> None:
    """Give a folder and its content to `uid`. A file with a second name may also lie outside, and stays ours."""
    os.chown(top, uid, uid)
    with os.scandir(top) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                hand_over(Path(entry.path), uid)
            elif entry.stat(follow_symlinks=False).st_nlink == 1:
                os.chown(entry.path, uid, uid, follow_symlinks=False)


@cache
def _root_capabilities() -> int:
    ids = Path("/proc/self/uid_map")
    # The root of a user namespace is an ordinary user to the kernel.
    if os.geteuid() != 0 or (ids.exists() and ids.read_text().split() != ["0", "0", "4294967295"]):
        return 0
    return int(Path("/proc/self/status").read_text().partition("CapEff:")[2].split()[0], 16)
