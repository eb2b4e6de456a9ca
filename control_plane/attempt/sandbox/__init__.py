"""Where an agent's commands run: they see system programs, the tool Python and their own attempt, and no more."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from assay_core.errors import Unavailable
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox.base import HOME, TMP, WORKSPACE, Sandbox, SandboxFault
from control_plane.attempt.sandbox.bubblewrap import Bubblewrap, explain_failure
from control_plane.attempt.sandbox.landlock import NOT_AVAILABLE, Landlock
from control_plane.attempt.sandbox.policy import Backend, SandboxPolicy
from control_plane.attempt.sandbox.unconfined import Unconfined
from control_plane.attempt.sandbox.view import python_mounts

_BACKENDS: dict[Backend, Callable[[AttemptFolder, SandboxPolicy], Sandbox]] = {
    "bubblewrap": Bubblewrap,
    "landlock": Landlock,
    "unconfined": Unconfined,
}
_chosen: dict[str, Backend] = {}


def open_sandbox(folder: AttemptFolder, policy: SandboxPolicy) -> Sandbox:
    """No process starts before the first command. Close the sandbox after the last."""
    folder.create()
    return _BACKENDS[policy.backend](folder, policy)


def workspace_path(folder: AttemptFolder, policy: SandboxPolicy) -> str:
    """The path of the workspace, as commands see it."""
    return WORKSPACE if policy.backend == "bubblewrap" else str(folder.workspace.absolute())


def tmp_path(folder: AttemptFolder, policy: SandboxPolicy) -> str:
    return TMP if policy.backend == "bubblewrap" else str(folder.tmp.absolute())


def with_agent(policy: SandboxPolicy, code: Path | None, python: Path | None) -> SandboxPolicy:
    """Also shows the copy of a user's agent, and its virtual environment with the Python that it was made from."""
    if not (code or python):
        return policy
    mounts = [*([code.absolute()] if code else []), *(python_mounts(python, policy) if python else ())]
    if missing := [path for path in mounts if not path.exists()]:
        raise SandboxFault(f"The agent needs {missing[0]}, which does not exist on this machine.")
    path = [python / "bin", *policy.path] if python else policy.path
    return policy.model_copy(update={"mounts": [*policy.mounts, *mounts], "path": path})


async def choose_backend(wanted: Backend | Literal["auto"]) -> Backend:
    """The back end that works here, or `Unavailable` with the fix. `auto` is never unconfined."""
    if wanted in _chosen:
        return _chosen[wanted]
    candidates: tuple[Backend, ...] = ("bubblewrap", "landlock") if wanted == "auto" else (wanted,)
    problems = []
    for backend in candidates:
        try:
            await check_sandbox(SandboxPolicy(backend=backend))
        except Unavailable as problem:
            problems.append(str(problem))
        else:
            return _chosen.setdefault(wanted, backend)
    if wanted == "auto":
        problems.append("To run agents' commands with no protection at all, choose the `unconfined` sandbox.")
    raise Unavailable("\n".join(problems))


async def check_sandbox(policy: SandboxPolicy | None = None) -> None:
    """Raise `Unavailable`, with the fix, unless a command runs on this machine under the policy."""
    policy = policy or SandboxPolicy()
    if sys.platform != "linux":
        raise Unavailable("Agents' commands run on Linux only. Use a Linux container, a virtual machine or WSL 2.")
    if not Path(f"/proc/self/task/{os.getpid()}/children").exists():
        raise Unavailable("The sandbox needs /proc, and a kernel built with CONFIG_PROC_CHILDREN.")
    _check_mounts(policy)
    with tempfile.TemporaryDirectory(prefix="assay-") as scratch:
        sandbox = open_sandbox(AttemptFolder(Path(scratch) / "attempt"), policy)
        try:
            result = await sandbox.run(["bash", "-c", "python -S -c pass"], keep=2000)
            for path in (*policy.mounts, *policy.path):
                probe = 'if [ -d "$1" ]; then ls -- "$1"; else head -c 1 -- "$1"; fi'
                if not result.exit_code and (await sandbox.run(["sh", "-c", probe, "sh", str(path)], keep=0)).exit_code:
                    raise Unavailable(
                        f"Commands cannot read {path}. It must lie in one of the sandbox's mounts and, "
                        "when Assay runs as root, be readable by all users."
                    )
        except SandboxFault as fault:
            fixes = {"bubblewrap": explain_failure(fault), "landlock": f"{fault} {NOT_AVAILABLE}"}
            raise Unavailable(fixes.get(policy.backend, str(fault))) from fault
        finally:
            await sandbox.close()
    if result.exit_code:
        raise Unavailable(
            f"The sandbox starts, but bash or Python does not run in it: {result.limit or result.stderr.text.strip()}. "
            "Install bash, and install Assay in a virtual environment that all users can read."
        )


def _check_mounts(policy: SandboxPolicy) -> None:
    for path in policy.mounts:
        if not path.exists():
            raise Unavailable(f"The sandbox's mount {path} does not exist.")
        if any(Path(own).is_relative_to(path) for own in (WORKSPACE, HOME, TMP, "/proc", "/dev", "/etc")):
            raise Unavailable(f"The mount {path} would cover a folder of the sandbox's own. Mount a folder within it.")
