import pytest

from tests.reliability.chaos import run_chaos


@pytest.mark.slow
def test_kills_and_a_failing_model_lose_and_double_nothing(tmp_path):
    figures = run_chaos(tmp_path, attempts=70, kills=6, seed=1)
    assert (
        figures["right grades"] == 70 and figures["model calls that failed"] and figures["attempts resumed from a step"]
    )
