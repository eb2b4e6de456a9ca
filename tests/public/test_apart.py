"""Runs `with_inspect.py`, which starts Inspect and MLflow, in namespaces of its own."""

import pytest

from tests.support.namespace import run_apart
from tests.support.processes import CHECKOUT, clean_environment


@pytest.mark.slow
def test_inspect_and_mlflow(tmp_path):
    if not (CHECKOUT / ".venv-inspect/bin/inspect").exists():
        pytest.skip("needs .venv-inspect, which `script/setup --dev` makes")
    tests = ["-m", "pytest", "-q", "--durations=8", f"--basetemp={tmp_path / 'inside'}", "tests/public/with_inspect.py"]
    assert run_apart(tests, clean_environment(HOME=tmp_path)).returncode == 0
