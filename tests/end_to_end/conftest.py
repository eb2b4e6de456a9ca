import pytest

from tests.support.processes import Assay


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    with Assay(tmp_path_factory.mktemp("served") / "home").serve() as running:
        yield running


@pytest.fixture
def served(plane):
    """Like `assay`, but a server is running, which spares each command a start. Settings last for one test."""
    yield plane.assay
    (plane.assay.home / "config.yaml").unlink(missing_ok=True)
