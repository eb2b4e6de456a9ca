import pytest
import pytest_asyncio
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support.processes import Assay  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that no core is left alone with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def executor():
    """Shared, since a worker takes seconds to import ADK."""
    from control_plane.executors.local import LocalExecutor

    executor = LocalExecutor(1)
    yield executor
    await executor.close()


@pytest.fixture
def assay(tmp_path):
    return Assay(tmp_path / "home")
