"""System call filters, for what neither namespaces nor Landlock stop."""

import errno
import platform
import socket
import struct
from functools import cache

# For each processor: the kernel's name for it, and the numbers of the calls that differ between processors.
_MACHINES = {
    "x86_64": (0xC000003E, {"ptrace": 101, "write_memory": 311, "prlimit": 302, "socket": 41, "socketpair": 53,
                            "open_by_handle": 304, "keyctl": 250, "shmat": 30, "shmctl": 31, "connect": 42,
                            "bind": 49, "listen": 50, "sendto": 44, "sendmsg": 46, "sendmmsg": 307}),
    "aarch64": (0xC00000B7, {"ptrace": 117, "write_memory": 271, "prlimit": 261, "socket": 198, "socketpair": 199,
                             "open_by_handle": 265, "keyctl": 219, "shmat": 196, "shmctl": 195, "connect": 203,
                             "bind": 200, "listen": 201, "sendto": 206, "sendmsg": 211, "sendmmsg": 269}),
}  # fmt: skip
_EVERYWHERE = {"io_uring": 425, "take_descriptor": 438}
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _PASS_ON, _DENY = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.EPERM
_X32_CALLS = 0x40000000

Instruction = tuple[int, int, int, int]


@cache
def protect_init() -> bytes | None:
    """Keeps a command from taking over the shell that serves it. None on a processor that we have no numbers for."""
    return _compile(
        ptrace=_deny_if(1, 1), write_memory=_deny_if(0, 1), prlimit=_deny_if(0, 1), take_descriptor=[_exit(_DENY)]
    )


@cache
def protect_host(network: bool, *, switchboard: bool = False) -> bytes | None:
    """Landlock covers neither UDP nor Unix sockets, and the socket of Docker or systemd is a way out."""
    never = [_exit(_DENY)]
    sockets = {"socket": _deny_unless(0, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK) if network else never}
    if switchboard:
        # TCP sockets, which only the switchboard can connect. Fast Open would connect one while sending.
        sockets = {
            "socket": [
                *_deny_unless(0, socket.AF_INET)[:-1],
                *_deny_unless(1, socket.SOCK_STREAM, mask=0xF)[:-1],
                *_deny_unless(2, 0, socket.IPPROTO_TCP),
            ],
            "connect": [_exit(_PASS_ON)],
            "bind": never,
            "listen": never,
            "sendto": _deny_unless(3, 0, mask=socket.MSG_FASTOPEN),
            "sendmsg": _deny_unless(2, 0, mask=socket.MSG_FASTOPEN),
            "sendmmsg": _deny_unless(3, 0, mask=socket.MSG_FASTOPEN),
        }
    return _compile(
        **sockets,
        # One of a pair of datagram sockets can send to any address.
        socketpair=_deny_unless(1, socket.SOCK_STREAM, socket.SOCK_SEQPACKET, mask=0xF),
        prlimit=_deny_unless(0, 0),
        **dict.fromkeys(("io_uring", "open_by_handle", "keyctl", "shmat", "shmctl"), never),
    )


def _compile(**rules: list[Instruction]) -> bytes | None:
    if platform.machine() not in _MACHINES:
        return None
    architecture, numbers = _MACHINES[platform.machine()]
    # The 32-bit calls have other numbers, and would pass by the rules.
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), _exit(_DENY)]
    program += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _X32_CALLS), _exit(_DENY)]
    for name, rule in rules.items():
        program += [(_IF_EQUAL, 0, len(rule), (numbers | _EVERYWHERE)[name]), *rule]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in (*program, _exit(_ALLOW)))


def _deny_if(argument: int, value: int) -> list[Instruction]:
    return [_load(argument), (_IF_EQUAL, 0, 1, value), _exit(_DENY), _exit(_ALLOW)]


def _deny_unless(argument: int, *values: int, mask: int = 0xFFFFFFFF) -> list[Instruction]:
    tests = [(_IF_EQUAL, len(values) - index, 0, int(value)) for index, value in enumerate(values)]
    return [_load(argument), (_AND, 0, 0, mask), *tests, _exit(_DENY), _exit(_ALLOW)]


def _load(argument: int) -> Instruction:
    return _LOAD, 0, 0, 16 + 8 * argument


def _exit(verdict: int) -> Instruction:
    return _RETURN, 0, 0, verdict
