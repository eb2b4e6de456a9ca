import pytest

from bench_server.bank import load_bank
from bench_server.blobs import Blobs
from tests.verifiers.conftest import corpus, submit  # noqa: F401


@pytest.fixture(scope="session")
def bank(corpus, tmp_path_factory):  # noqa: F811
    return load_bank(corpus / "mat-bench", Blobs(tmp_path_factory.mktemp("store")))
