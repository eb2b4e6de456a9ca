"""The bubblewrap sandbox: one set of namespaces, made at an attempt's first command, and a shell that serves it."""

import json
import os
import platform
import re
import resource
import shlex
import shutil
import signal
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path

from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox import identity, seccomp
from control_plane.attempt.sandbox.base import HOME, TMP, WORKSPACE, SandboxFault
from control_plane.attempt.sandbox.limits import kernel_limits
from control_plane.attempt.sandbox.namespaces import EVERY_KIND, listen_within, open_namespaces
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.sandbox.process import Helper, memory_file
from control_plane.attempt.sandbox.runner import Command, Runner
from control_plane.attempt.sandbox.view import View, environment, view_and_masks
from control_plane.attempt.sandbox.warm import WarmPython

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
_NO_UNSHARE = "Under root, the sandbox needs `unshare` in /usr/bin or /bin. Install util-linux 2.33 or later."
_ISOLATION = (
    *("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "sandbox"),
    *("--cap-drop", "ALL", "--new-session", "--die-with-parent", "--as-pid-1"),
)
# Read-only, since root owns what is in /proc even when it has no capabilities, and /dev is held in memory.
_KERNEL_FILES = ("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--remount-ro", "/dev")
# The shell is process 1, which no signal from inside can reach, and reads its script from a socket, which no
# command can open through /proc. It answers with the exit code, and a plus sign if any process is left.
_REQUEST = '({exports}exec {command} <{stdin}); s=$?; kill -s 0 -- -1 2>/dev/null && s="$s +"; echo "$s" >&0\n'
_WITH_VARIABLES = ("/bin/sh", "-c", 'eval "$ASSAY_SET"; unset ASSAY_SET; exec "$@"', "sh")


def explain_failure(fault: SandboxFault) -> str:
    return str(fault) if str(fault) in (_MISSING, _NO_UNSHARE) else f"{fault} {_NOT_PERMITTED}"


class Bubblewrap(Runner):
    def __init__(self, folder: AttemptFolder, policy: SandboxPolicy) -> None:
        super().__init__(folder, policy)
        self._uid = identity.spare_uid(identity.SYS_ADMIN)
        self._prefix: list[str] = []
        self._init = 0
        self._busy = False

    async def listen(self) -> socket.socket:
        if self._policy.network:
            return await super().listen()
        try:
            await self._shell()
            return await listen_within(self._init)
        except OSError as error:
            raise SandboxFault(f"The sandbox failed: {error}.") from error

    async def _shell(self) -> Helper:
        return self._helper if self._helper and not self._helper.gone else await self._start()

    async def _execute(self, command: Command, stdin: bytes, variables: Mapping[str, str]) -> int:
        helper = await self._shell()
        if isinstance(command, WarmPython):
            return await self._fork_into(command, stdin, variables)
        exports = ""
        if variables:
            # Set only after the step down from root, and never on a command line, which other users can read.
            script = "export " + shlex.join(f"{name}={value}" for name, value in variables.items())
            exports, command = f"export ASSAY_SET={shlex.quote(script)}; ", [*_WITH_VARIABLES, *command]
        source = helper.offer(stdin) if stdin else os.devnull
        request = _REQUEST.format(exports=exports, command=shlex.join([*self._prefix, *command]), stdin=source)
        self._busy = True
        reply = await helper.ask(os.fsencode(request))
        if reply is None:
            return helper.exit_code()
        code, *leftovers = reply.split()
        self._busy = bool(leftovers)
        if leftovers:
            # The kernel ends every process of a namespace with its process 1. The next command gets a new one.
            await self._end()
        return int(code)

    async def _fork_into(self, warm: WarmPython, stdin: bytes, variables: Mapping[str, str]) -> int:
        """The fork joins the shell's namespaces, and gives up all that a command of the shell's has not."""
        request = {
            "workspace": WORKSPACE,
            "variables": {**environment(self._policy, HOME, TMP), **variables},
            "limits": self._kernel_limits(),
            "confined": True,
            "uid": self._uid,
            "filter": None if self._uid else seccomp.protect_init(),
            "files": [],
        }
        self._busy = True
        with ExitStack() as stack:
            code = await self._supervise(warm, stdin, request, open_namespaces(self._init, EVERY_KIND, stack))
        if self._helper and self._helper.gone and not self._limit:
            raise SandboxFault("The sandbox was killed.")
        await self._end()
        return code

    def _kernel_limits(self) -> list[tuple[int, int]]:
        return kernel_limits(self._policy.limits, counted_apart=bool(self._uid) or _counts_by_namespace())

    def _interrupt(self) -> None:
        if self._busy and self._helper and not self._helper.gone:
            with suppress(ProcessLookupError):
                os.kill(self._init, signal.SIGKILL)
        self._busy = False
        super()._interrupt()

    def _process_roots(self) -> list[int]:
        return [self._init, *super()._process_roots()] if self._helper and not self._helper.gone else []

    async def _start(self) -> Helper:
        self._busy, self._init = False, 0
        self._prepare_folders(self._uid)
        with ExitStack() as stack:

            def descriptor(content: bytes) -> str:
                descriptors.append(stack.enter_context(memory_file(content)))
                return str(descriptors[-1])

            descriptors: list[int] = []
            options = [*self._options(), "--info-fd", (info := descriptor(b""))]
            for path, text in self._etc().items():
                options += ["--file", descriptor(text.encode()), path]
            if self._uid is None and (program := seccomp.protect_init()):
                options += ["--seccomp", descriptor(program)]
            helper = self._launch(
                [*options, "--remount-ro", "/", "--", "/bin/sh", "-s"],
                environment(self._policy, HOME, TMP),
                descriptors,
            )
            if await helper.ask(b"echo >&0\n") is None:
                raise helper.fault()
            self._init = json.loads(os.pread(int(info), 4096, 0))["child-pid"]
        for name, value in self._kernel_limits():
            resource.prlimit(self._init, name, (value, value))
        return helper

    def _etc(self) -> dict[str, str]:
        uid, gid = self._uid or os.getuid(), self._uid or os.getgid()
        files = {"/etc/passwd": f"agent:x:{uid}:{gid}::{HOME}:/bin/bash\n", "/etc/group": f"agent:x:{gid}:\n"}
        if not self._policy.network:
            files["/etc/hosts"] = "127.0.0.1 localhost sandbox\n"
        return files

    def _options(self) -> list[str]:
        program = shutil.which("bwrap")
        if program is None:
            raise SandboxFault(_MISSING)
        folder = self._folder
        options = [program, *_ISOLATION, *_KERNEL_FILES, "--chdir", WORKSPACE]
        if self._uid is None:
            options.append("--unshare-user-try")
        else:
            # Process 1 stays root, or the signal that our death sends it would be refused. Each command steps down.
            options += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
            self._prefix = _step_down(self._uid)
        if not self._policy.network:
            options.append("--unshare-net")
        writable = {WORKSPACE: folder.workspace, HOME: folder.home, TMP: folder.tmp, "/dev/shm": folder.tmp}
        options += ["--dir", "/etc", "--dir", "/home"]
        for place, source in writable.items():
            options += ["--bind", str(source), place]
        view, masks = view_and_masks(folder, self._policy)
        return [*options, *_mount_options(view, tuple(masks.items()))]


def _step_down(uid: int) -> list[str]:
    """`setpriv` does the same, at twice the cost: it looks each number up as a name."""
    program = shutil.which("unshare", path="/usr/bin:/bin")
    if program is None:
        raise SandboxFault(_NO_UNSHARE)
    return [program, f"--setuid={uid}", f"--setgid={uid}", "--"]


def _counts_by_namespace() -> bool:
    """Older kernels count all of a user's processes together, so that one attempt would use up another's share."""
    return tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (5, 14)


@lru_cache(maxsize=64)
def _mount_options(view: View, masks: tuple[tuple[Path, Path], ...]) -> list[str]:
    return list(_mounts(view, dict(masks)))


def _mounts(view: View, masks: dict[Path, Path]) -> Iterator[str]:
    blanks = {place for place, real in masks.items() if real.is_dir()} | _anchors(view)
    steps = [(place, ("--ro-bind", str(source))) for place, source in view.shown.items()]
    steps += [(place, ("--ro-bind", os.devnull)) for place in masks.keys() - blanks]
    layers: list[tuple[Path, tuple[str, ...]]] = [*steps, *((place, ("--tmpfs",)) for place in blanks)]
    # Outer folders first, so that a mask covers what is shown around it, and Python shows within a mask.
    for place, option in sorted(layers, key=lambda layer: len(layer[0].parts)):
        # Left to itself, bubblewrap makes the folders above a mount for their owner alone.
        yield from ("--dir", str(place.parent), *option, str(place))
    for place, target in view.links.items():
        yield from ("--dir", str(place.parent), "--symlink", str(target), str(place))
    for place in blanks:
        yield from ("--remount-ro", str(place))


def _anchors(view: View) -> set[Path]:
    """Mount points for what is shown under /tmp or /workspace. An agent could swap a plain folder there for a link."""
    return {
        Path(writable, place.relative_to(writable).parts[0])
        for place in (*view.shown, *view.links)
        for writable in (WORKSPACE, HOME, TMP)
        if str(place.parent).startswith(f"{writable}/")
    }
