import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from tests.support.processes import Assay  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def assay(tmp_path):
    return Assay(tmp_path / "home")
