"""The Landlock sandbox, for machines that allow no namespaces: the same allow-list, at the host's own paths."""

import os
import socket
import stat
import struct
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox import identity, seccomp
from control_plane.attempt.sandbox.base import SandboxFault
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.sandbox.supervisor import call
from control_plane.attempt.sandbox.switchboard import Switchboard
from control_plane.attempt.sandbox.unconfined import Confinement, Unconfined
from control_plane.attempt.sandbox.view import view_and_masks

NOT_AVAILABLE = (
    "Landlock needs Linux 6.2 or later on x86-64 or ARM64, with `landlock` in the kernel's `lsm=` list, "
    "and a container profile that allows its system calls."
)
# Before this version, a command could truncate any file that its user can write.
_OLDEST_ABI = 3
_DEVICE_CONTROL_ABI, _SCOPES_ABI = 5, 6
_CREATE_RULESET, _ADD_RULE = 444, 445

_EXECUTE, _WRITE_FILE, _READ_FILE, _LIST, _REMOVE_FILE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 5
_MAKE_CHARACTER, _MAKE_FILE, _MAKE_BLOCK, _TRUNCATE, _CONTROL_DEVICE = 1 << 6, 1 << 8, 1 << 11, 1 << 14, 1 << 15
_READ = _EXECUTE | _READ_FILE | _LIST
_USE_FILE = _READ_FILE | _WRITE_FILE | _TRUNCATE
_EVERYTHING = _CONTROL_DEVICE - 1
_SIGNALS_AND_ABSTRACT_SOCKETS = 3

_HOST = {
    **{f"/dev/{name}": _USE_FILE for name in ("null", "zero", "full", "random", "urandom")},
    # Python's multiprocessing keeps its locks here. Without the right to list, their random names stay private.
    "/dev/shm": _USE_FILE | _MAKE_FILE | _REMOVE_FILE,
    **dict.fromkeys(("/proc", "/etc/passwd", "/etc/group"), _READ),
}


def abi() -> int:
    """The kernel's version of Landlock, or 0."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


class Landlock(Unconfined):
    def __init__(self, folder: AttemptFolder, policy: SandboxPolicy) -> None:
        super().__init__(folder, policy)
        self._uid = identity.spare_uid(identity.SETPCAP)
        self._address: tuple[str, int] | None = None

    async def listen(self) -> socket.socket:
        listener = await super().listen()
        self._address = None if self._policy.network else listener.getsockname()
        return listener

    def _confinement(self, stack: ExitStack) -> Confinement:
        address, self._address = self._address, None
        version, program = abi(), seccomp.protect_host(self._policy.network, switchboard=bool(address))
        if version < _OLDEST_ABI or program is None:
            raise SandboxFault("Landlock is missing or too old.")
        handled = _EVERYTHING | (_CONTROL_DEVICE if version >= _DEVICE_CONTROL_ABI else 0)
        attributes = struct.pack("QQQ", handled, 0, _SIGNALS_AND_ABSTRACT_SOCKETS if version >= _SCOPES_ABI else 0)
        ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
        stack.callback(os.close, ruleset)
        for path, rights in self._rules():
            _allow(ruleset, path, rights)
        files = {"ruleset": ruleset}
        if address:
            files["channel"] = stack.enter_context(closing(Switchboard(address))).channel.fileno()
        return program, files

    def _rules(self) -> Iterator[tuple[Path, int]]:
        folder = self._folder
        view, masks = view_and_masks(folder, self._policy)
        hidden = set(masks.values())
        around = {parent for path in hidden for parent in path.parents}
        for source in view.shown.values():
            yield from _readable(source, hidden, around)
        yield from ((Path(name).resolve(), rights) for name, rights in _HOST.items() if Path(name).exists())
        for path in (folder.workspace, folder.home, folder.tmp):
            yield path, _EVERYTHING & ~(_MAKE_CHARACTER | _MAKE_BLOCK)


def _readable(path: Path, hidden: Collection[Path], around: Collection[Path]) -> Iterator[tuple[Path, int]]:
    """Landlock cannot take a right back further down, so a folder around a hidden path is allowed entry by entry."""
    if path in around and path not in hidden:
        yield path, _LIST
        for entry in path.iterdir():
            yield from _readable(entry, hidden, around)
    elif path not in hidden:
        yield path, _READ


def _allow(ruleset: int, path: Path, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _USE_FILE | _EXECUTE
        call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
    finally:
        os.close(descriptor)
