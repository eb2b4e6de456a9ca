import pytest

from tests.support.model_server import ModelServer


@pytest.fixture(scope="module")
def model_server():
    with ModelServer(["no script was set"]) as server:
        yield server


@pytest.fixture
def models(model_server):
    model_server.requests.clear()
    return model_server
