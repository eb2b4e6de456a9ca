import pytest

from tests.regrade.desk import Desk
from tests.reliability.lab import open_lab


@pytest.fixture(scope="session")
def regrade_lab(tmp_path_factory):
    """Shared, since a start takes seconds."""
    with open_lab(tmp_path_factory.mktemp("regrade")) as opened:
        yield opened


@pytest.fixture
def desk(regrade_lab, tmp_path):
    desk = Desk(regrade_lab, tmp_path / "bank")
    yield desk
    desk.clear()
