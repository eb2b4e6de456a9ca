"""How limits are held: by the kernel for each process, and by a look at the whole process tree for their sum."""

import resource
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from control_plane.attempt.sandbox.policy import Limits
from control_plane.attempt.sandbox.supervisor import children

MIB = 2**20
# The kernel refuses a little later than we do, so that we see the excess and can tell the model.
_SPARE_PROCESSES = 8


def kernel_limits(limits: Limits, *, counted_apart: bool) -> list[tuple[int, int]]:
    """`counted_apart` says whether the kernel counts this attempt's processes apart from all others."""
    wanted = {
        resource.RLIMIT_DATA: limits.memory_mb * MIB,
        resource.RLIMIT_FSIZE: limits.file_size_mb * MIB,
        resource.RLIMIT_CORE: 0,
    }
    if counted_apart:
        wanted[resource.RLIMIT_NPROC] = limits.processes + _SPARE_PROCESSES
    ceilings = {name: resource.getrlimit(name)[1] for name in wanted}
    return [
        (name, value if ceilings[name] == resource.RLIM_INFINITY else min(value, ceilings[name]))
        for name, value in wanted.items()
    ]


def excess(roots: Sequence[int], limits: Limits) -> str | None:
    """A message for the model, if the descendants of `roots` are over a limit together."""
    tree, threads, resident = [pid for root in roots for pid in children(root)], 0, 0
    for pid in tree:
        status = _numbers(pid, "status")
        threads += status.get("Threads", 0)
        resident += status.get("RssAnon", 0) + status.get("RssShmem", 0)
        if threads > limits.processes:
            return f"stopped at the limit of {limits.processes} processes and threads"
        tree += children(pid)
    allowed = limits.memory_mb * 1024
    # Forked processes share pages. Counting each page once is slow, so it is done only when it can matter.
    if resident > allowed and sum(map(_share_of_memory, tree)) > allowed:
        return f"stopped at the memory limit of {limits.memory_mb} MiB"
    return None


def _share_of_memory(pid: int) -> int:
    if "Pss_Anon" in (shares := _numbers(pid, "smaps_rollup")):
        return shares["Pss_Anon"] + shares["Pss_Shmem"]
    return _numbers(pid, "status").get("VmRSS", 0)


def _numbers(pid: int, file: str) -> dict[str, int]:
    with suppress(OSError):
        rows = map(bytes.split, Path(f"/proc/{pid}/{file}").read_bytes().split(b"\n"))
        return {row[0][:-1].decode(): int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}
    return {}
