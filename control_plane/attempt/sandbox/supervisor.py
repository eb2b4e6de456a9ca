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

_SECCOMP, _SECURE_BITS, _SUBREAPER, _NO_NEW_PRIVILEGES, _AMBIENT = 22, 28, 36, 38, 47
_NO_ROOT, _NO_SETUID_FIXUP = 1, 4
_DAC_OVERRIDE = 1
_RESTRICT_SELF = 446


def call(function: str, *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    """Call the C library, and raise its error."""
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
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


def _confine(ruleset: int, program: bytes, uid: int | None) -> None:
    kept = 0
    if uid:
        # Python or the workspace may lie in root's home. Landlock decides what can be opened; owners need not.
        kept = 1 << _DAC_OVERRIDE
        call("prctl", _SECURE_BITS, _NO_ROOT | _NO_SETUID_FIXUP, 0, 0, 0)
        os.setgroups([])
        os.setresgid(uid, uid, uid)
        os.setresuid(uid, uid, uid)
    call("capset", struct.pack("Ii", 0x20080522, 0), struct.pack("6I", kept, kept, kept, 0, 0, 0))
    if uid:
        call("prctl", _AMBIENT, 2, _DAC_OVERRIDE, 0, 0)
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    code = ctypes.create_string_buffer(program)
    call("prctl", _SECCOMP, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(code)), 0, 0)


def _become_command(request: bytes, stdin: int) -> None:
    command, workspace, limits, confinement = marshal.loads(request)
    os.setsid()
    os.chdir(workspace)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if confinement:
        _confine(*confinement)
    for name, value in limits:
        resource.setrlimit(name, (value, value))
    # From here on, whatever fails is the command's failure.
    os.write(0, b"started\n")
    os.dup2(stdin, 0)
    for name in os.listdir("/proc/self/fd"):
        if int(name) > 2:
            os.closerange(int(name), int(name) + 1)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        os.write(2, os.fsencode(f"{command[0]}: {error.strerror}\n"))


def _wait_for(command: int, wake_up: int) -> int:
    while 0 not in select.select([0, wake_up], [], [])[0]:
        os.read(wake_up, 4096)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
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


def _main() -> None:
    call("prctl", _SUBREAPER, 1, 0, 0, 0)
    wake_up, alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    with open(int(sys.argv[1]), "rb") as file:
        request = file.read()
    command = os.fork()
    if command == 0:
        try:
            _become_command(request, int(sys.argv[2]))
        except OSError as error:
            os.write(2, f"{error}\n".encode())
        finally:
            os._exit(127)
    try:
        code = _wait_for(command, wake_up)
    finally:
        _end_descendants()
    os._exit(code)


if __name__ == "__main__":
    _main()
