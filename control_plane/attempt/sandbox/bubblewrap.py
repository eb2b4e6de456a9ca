"""The bubblewrap sandbox: fresh namespaces for every command."""

import asyncio
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox.base import HOME, TMP, WORKSPACE, CommandResult, SandboxFault
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.sandbox.process import SandboxProcess, memory_file
from control_plane.attempt.sandbox.view import View, environment, host_view, private_paths

_MISSING = (
    "bubblewrap is not installed, and agents' commands need it as their sandbox. It runs on Linux only. "
    "Install it with `sudo apt-get install bubblewrap` (Debian, Ubuntu) or `sudo dnf install bubblewrap` (Fedora)."
)
_NOT_PERMITTED = (
    "bubblewrap needs permission to create user namespaces. "
    "On Ubuntu 23.10 or later, run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. "
    "On other systems, run `sudo sysctl user.max_user_namespaces=15000` and, on Debian, "
    "`sudo sysctl kernel.unprivileged_userns_clone=1`. Start a Docker container with "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
)
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--new-session", "--hostname", "sandbox")
# Read-only, since root owns what is in /proc even when it has no capabilities.
_KERNEL_FILES = ("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev")


def explain_failure(fault: SandboxFault) -> str:
    return _MISSING if str(fault) == _MISSING else f"{fault} {_NOT_PERMITTED}"


class Bubblewrap:
    def __init__(self, folder: AttemptFolder, policy: SandboxPolicy) -> None:
        self._folder = folder
        self._policy = policy
        self._running: set[SandboxProcess] = set()
        self._closed = False

    async def run(self, command: Sequence[str], *, keep: int, stdin: bytes = b"") -> CommandResult:
        if self._closed:
            raise SandboxFault("The sandbox is closed.")
        try:
            process = self._start(command, keep, stdin)
        except OSError as error:
            raise SandboxFault(f"The sandbox could not start: {error}.") from error
        self._running.add(process)
        try:
            return await process.result()
        finally:
            await process.end()
            self._running.discard(process)

    async def close(self) -> None:
        self._closed = True
        if self._running:
            await asyncio.gather(*(process.end() for process in self._running))

    def _start(self, command: Sequence[str], keep: int, stdin: bytes) -> SandboxProcess:
        # An agent that locks itself out of its workspace must not turn its failure into a sandbox fault.
        self._folder.workspace.chmod(0o700)
        with ExitStack() as stack:
            files = {path: stack.enter_context(memory_file(text.encode())) for path, text in self._etc().items()}
            copies = [word for path, fd in files.items() for word in ("--file", str(fd), path)]
            return SandboxProcess(
                [*self._options, *copies, "--remount-ro", "/"],
                command,
                environment=environment(),
                stdin=stack.enter_context(memory_file(stdin)),
                pass_fds=list(files.values()),
                keep=keep,
            )

    def _etc(self) -> dict[str, str]:
        files = {
            "/etc/passwd": f"agent:x:{os.getuid()}:{os.getgid()}::{HOME}:/bin/bash\n",
            "/etc/group": f"agent:x:{os.getgid()}:\n",
        }
        if not self._policy.network:
            files["/etc/hosts"] = "127.0.0.1 localhost sandbox\n"
        return files

    @cached_property
    def _options(self) -> list[str]:
        program = shutil.which("bwrap")
        if program is None:
            raise SandboxFault(_MISSING)
        folder, policy = self._folder, self._policy
        options = [program, *_ISOLATION, *_KERNEL_FILES, "--chdir", WORKSPACE]
        if policy.network:
            options.append("--share-net")
        for source, place in ((folder.workspace, WORKSPACE), (folder.home, HOME), (folder.tmp, TMP)):
            options += ["--bind", str(source), place]
        hidden = [*private_paths(), *policy.hidden, folder.root.parent]
        return [*options, *_mounts(host_view(policy.network), hidden)]


def _mounts(view: View, hidden: list[Path]) -> Iterator[str]:
    masks = view.masks(hidden)
    blanks = {place for place, real in masks.items() if real.is_dir()} | _anchors(view)
    steps = [(place, ("--ro-bind", str(source))) for place, source in view.shown.items()]
    steps += [(place, ("--ro-bind", os.devnull)) for place in masks.keys() - blanks]
    layers: list[tuple[Path, tuple[str, ...]]] = [*steps, *((place, ("--tmpfs",)) for place in blanks)]
    # Outer folders first, so that a mask covers what is shown around it, and Python shows within a mask.
    for place, option in sorted(layers, key=lambda layer: len(layer[0].parts)):
        yield from (*option, str(place))
    for place, target in view.links.items():
        yield from ("--symlink", str(target), str(place))
    for place in blanks:
        yield from ("--remount-ro", str(place))


def _anchors(view: View) -> set[Path]:
    """Mount points for a Python under /tmp or /workspace. An agent could swap a plain folder there for a link."""
    return {
        Path(writable, place.relative_to(writable).parts[0])
        for place in (*view.shown, *view.links)
        for writable in (WORKSPACE, HOME, TMP)
        if str(place.parent).startswith(f"{writable}/")
    }
