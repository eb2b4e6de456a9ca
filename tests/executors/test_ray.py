"""Runs the contract and `on_cluster.py` against one real Ray cluster, in namespaces of their own."""

from importlib.util import find_spec

import pytest

from tests.executors.ray_cluster import MARK
from tests.support.namespace import run_apart
from tests.support.processes import clean_environment


@pytest.mark.slow
def test_the_ray_executor_on_a_cluster(tmp_path):
    if not find_spec("ray"):
        pytest.skip("needs the `ray` extra")
    files = ["tests/executors/test_contract.py", "tests/executors/on_cluster.py"]
    tests = ["-m", "pytest", "-xq", "--durations=6", f"--basetemp={tmp_path / 'inside'}", *files]
    assert run_apart(tests, clean_environment(HOME=tmp_path, **{MARK: 1})).returncode == 0
