"""A program that runs one command without namespaces, and ends all its processes when it ends or we hang up.

It stays outside the confinement, and adopts every orphan. It starts once per command, so it imports little.
"""

# Importing pathlib would cost more than the rest of the program.
# ruff: noqa: PTH123, PTH208

import ctypes
import marshal
import os
import resource
import select
import signal
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # Runs in place of a program, with its variables, and does not return.
    Start = Callable[[dict[str, str]], None]

_SECCOMP, _SECURE_BITS, _SUBREAPER, _NO_NEW_PRIVILEGES, _AMBIENT = 22, 28, 36, 38, 47
_NO_ROOT, _NO_SETUID_FIXUP = 1, 4
_DAC_OVERRIDE = 1
_RESTRICT_SELF = 446
_SECCOMP_CALL = {"x86_64": 317, "aarch64": 277}
_SET_FILTER, _NEW_LISTENER = 1, 8
_LIBC = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    """Call the C library, and raise its error."""
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_LIBC, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def children(pid: int) -> list[int]:
    found: list[int] = []
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return found
    for thread in threads:
        try:
            with open(f"/proc/{pid}/task/{thread}/children", "rb") as file:
                found += map(int, file.read().split())
        except OSError:
            continue
    return found


def _confine(uid: int | None, ruleset: int | None) -> None:
    # Python or the workspace may lie in root's home. Landlock decides what can be opened; owners need not.
    kept = 1 << _DAC_OVERRIDE if uid and ruleset else 0
    if kept:
        call("prctl", _SECURE_BITS, _NO_ROOT | _NO_SETUID_FIXUP, 0, 0, 0)
    if uid:
        os.setgroups([])
        os.setresgid(uid, uid, uid)
        os.setresuid(uid, uid, uid)
    call("capset", struct.pack("Ii", 0x20080522, 0), struct.pack("6I", kept, kept, kept, 0, 0, 0))
    if kept:
        call("prctl", _AMBIENT, 2, _DAC_OVERRIDE, 0, 0)
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if ruleset:
        call("syscall", _RESTRICT_SELF, ruleset, 0)


def _filter_calls(program: bytes, channel: int | None) -> None:
    """With a channel, the filter passes some calls on to whoever reads its other end."""
    code = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    if channel is None:
        call("prctl", _SECCOMP, 2, described, 0, 0)
        return
    import _socket

    calls = call("syscall", _SECCOMP_CALL[os.uname().machine], _SET_FILTER, _NEW_LISTENER, described)
    sender = _socket.socket(fileno=channel)
    sender.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", calls))])
    sender.close()


def _become_command(request: "dict[str, Any]", stdin: int, files: dict[str, int], start: "Start | None") -> None:
    os.setsid()
    os.chdir(request["workspace"])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if request["confined"]:
        _confine(request["uid"], files.get("ruleset"))
    if request["filter"]:
        _filter_calls(request["filter"], files.get("channel"))
    for name, value in request["limits"]:
        resource.setrlimit(name, (value, value))
    # From here on, whatever fails is the command's failure.
    os.write(0, b"started\n")
    os.dup2(stdin, 0)
    # Not up to the highest number there can be: conda's builds of Python would try each in turn.
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    if start:
        start(request["variables"])
    command = request["command"]
    try:
        os.execvpe(command[0], command, request["variables"])
    except OSError as error:
        os.write(2, os.fsencode(f"{command[0]}: {error.strerror}\n"))


def _wait_for(command: int, wake_up: int) -> int:
    while 0 not in select.select([0, wake_up], [], [])[0]:
        os.read(wake_up, 4096)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                return _exit_code(ended[1])
    return 128 + signal.SIGKILL


def _end_descendants() -> None:
    """Each one that dies leaves its children to us. Killing a whole group at once outruns a process that forks."""
    while True:
        found = children(os.getpid())
        for pid in found:
            try:
                if (group := os.getpgid(pid)) != os.getpgrp():
                    os.killpg(group, signal.SIGKILL)
                os.kill(pid, signal.SIGKILL)
            except (ProcessLookupError, PermissionError):
                continue
        try:
            for pid in found or [-1]:
                os.waitpid(pid, 0 if found else os.WNOHANG)
        except ChildProcessError:
            return


def supervise(descriptors: list[int], start: "Start | None" = None) -> int:
    """The descriptors are the request, the command's input, and those that the request names. Returns the exit code."""
    with open(descriptors[0], "rb") as file:
        request = marshal.loads(file.read())
    files = dict(zip(request["files"], descriptors[2:], strict=False))
    namespaces = descriptors[2 + len(files) :]
    for namespace in namespaces:
        call("setns", namespace, 0)
    call("prctl", _SUBREAPER, 1, 0, 0, 0)
    wake_up, alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    command = os.fork()
    if command == 0:
        try:
            _become_command(request, descriptors[1], files, start)
        except OSError as error:
            os.write(2, f"{error}\n".encode())
        finally:
            os._exit(127)
    if namespaces:
        # All its processes end with the namespace's first.
        return _exit_code(os.waitpid(command, 0)[1])
    try:
        return _wait_for(command, wake_up)
    finally:
        _end_descendants()


def _exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(supervise([int(number) for number in sys.argv[1:]]))
