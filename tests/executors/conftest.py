import pytest
import pytest_asyncio

from control_plane.executors.cluster.executor import RayExecutor
from control_plane.executors.local import LocalExecutor
from tests.attempt.conftest import make_spec, sleepers  # noqa: F401
from tests.executors.ray_cluster import INSIDE, ray_cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with ray_cluster(hidden=tmp_path_factory.getbasetemp()) as cluster:
        yield cluster


@pytest_asyncio.fixture(scope="module", loop_scope="session", params=["ray" if INSIDE else "local"])
async def executor(request):
    executor = RayExecutor(request.getfixturevalue("cluster").address) if INSIDE else LocalExecutor(1)
    yield executor
    await executor.close()
