"""Runs the contract and `on_cluster.py` against one real Ray cluster, in namespaces of their own."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.executors.ray_cluster import MARK
from tests.support.processes import CHECKOUT, clean_environment

# With a process namespace, nothing of Ray's outlives the test.
UNSHARE = ["unshare", *(["--map-root-user"] if os.geteuid() else []), "--net", "--pid", "--kill-child", "--mount-proc"]


@pytest.mark.slow
def test_the_ray_executor_on_a_cluster(tmp_path):
    if not find_spec("ray") or not shutil.which("unshare"):
        pytest.skip("needs the `ray` extra and the `unshare` program")
    if (trial := subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)).returncode:
        pytest.skip(f"Ray starts only in a network namespace, and none can be made here: {trial.stderr.strip()}")
    files = ["tests/executors/test_contract.py", "tests/executors/on_cluster.py"]
    tests = [sys.executable, "-m", "pytest", "-xq", "--durations=6", f"--basetemp={tmp_path / 'inside'}", *files]
    # The shell is process 1, which reaps orphans.
    command = [*UNSHARE, "sh", "-c", '"$@"; exit $?', "sh", *tests]
    environment = clean_environment(HOME=tmp_path, **{MARK: 1})
    assert subprocess.run(command, cwd=CHECKOUT, env=environment, timeout=280).returncode == 0
