"""Runs tests where only loopback exists. Ray, boto3, Inspect and MLflow call out by themselves, so they start there."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

import pytest

from tests.support.processes import CHECKOUT

# With a process namespace, nothing outlives the test.
_UNSHARE = ["unshare", *(["--map-root-user"] if os.geteuid() else []), "--net", "--pid", "--kill-child", "--mount-proc"]
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def run_apart(arguments, environment, **options):
    """Runs Python with these arguments in new namespaces, or skips the test. That program calls `raise_loopback`."""
    if not shutil.which("unshare"):
        pytest.skip("needs the `unshare` program")
    if (trial := subprocess.run([*_UNSHARE, "true"], capture_output=True, text=True)).returncode:
        pytest.skip(f"needs a network namespace, and none can be made here: {trial.stderr.strip()}")
    # The shell is process 1, which reaps orphans.
    command = [*_UNSHARE, "sh", "-c", '"$@"; exit $?', "sh", sys.executable, *arguments]
    return subprocess.run(command, cwd=CHECKOUT, env=environment, timeout=280, **options)


def raise_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this runs only under `run_apart`"
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
