import pytest

from tests.reliability.lab import open_lab


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """Shared, since a start takes seconds."""
    with open_lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened
