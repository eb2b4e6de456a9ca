"""Where an agent's commands run: they see system programs, the tool Python and their own attempt, and no more."""

import tempfile
from pathlib import Path
from typing import Literal

from assay_core.errors import Unavailable
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox.base import Sandbox, SandboxFault
from control_plane.attempt.sandbox.bubblewrap import Bubblewrap, explain_failure
from control_plane.attempt.sandbox.policy import Backend, SandboxPolicy


def open_sandbox(folder: AttemptFolder, policy: SandboxPolicy) -> Sandbox:
    if policy.backend != "bubblewrap":
        raise SandboxFault(f"The {policy.backend} sandbox is not available.")
    folder.create()
    return Bubblewrap(folder, policy)


async def check_sandbox(policy: SandboxPolicy | None = None) -> None:
    """Raise `Unavailable`, with the fix, unless a sandboxed command runs on this machine."""
    with tempfile.TemporaryDirectory(prefix="assay-") as scratch:
        sandbox = open_sandbox(AttemptFolder(Path(scratch) / "attempt"), policy or SandboxPolicy())
        try:
            result = await sandbox.run(["bash", "-c", "python -S -c pass"], keep=2000)
        except SandboxFault as fault:
            raise Unavailable(explain_failure(fault)) from fault
    if result.exit_code:
        raise Unavailable(
            f"The sandbox starts, but bash or Python does not run in it: {result.stderr.text.strip()}. "
            "Install bash, and install Assay in a virtual environment."
        )


_working: set[Backend] = set()


async def choose_backend(wanted: Backend | Literal["auto"]) -> Backend:
    backend = "bubblewrap" if wanted == "auto" else wanted
    if backend not in _working:
        await check_sandbox(SandboxPolicy(backend=backend))
        _working.add(backend)
    return backend
