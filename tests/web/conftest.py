import pytest

from tests.web.world import World


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    with World(tmp_path_factory.mktemp("web")).running() as running:
        yield running
