import itertools
from dataclasses import dataclass, field

import psutil
import pytest

from control_plane.attempt.spec import AttemptSpec, Outcome
from tests.support.model_server import ModelServer


@dataclass
class Result:
    spec: AttemptSpec
    outcome: Outcome
    events: list
    requests: list = field(default_factory=list)

    def texts(self, kind):
        return [event.text for event in self.events if event.kind == kind]


@pytest.fixture
def make_spec(tmp_path):
    numbers = itertools.count()

    def make(**fields):
        name = f"attempt-{next(numbers)}"
        return AttemptSpec(
            **{"attempt_id": name, "session_id": name, "folder": tmp_path / name, "prompt": "Find it.", **fields}
        )

    return make


@pytest.fixture
def run(executor, make_spec):
    async def run(**fields):
        spec, events = make_spec(**fields), []
        return Result(spec, await executor.run(spec, events.append), events)

    return run


@pytest.fixture
def play(run):
    """Runs the ADK agent against a script."""

    async def play(script, provider="openai", api_key=None, **fields):
        with ModelServer(script) as server:
            result = await run(model=server.endpoint(provider, api_key), **fields)
        result.requests = server.requests
        return result

    return play


class Sleepers:
    """A command that leaves a detached child too, and finds both from outside the sandbox."""

    def __init__(self, name):
        self._name = name
        sleep = f"exec -a {name} sleep 120"
        self.detach = f"setsid bash -c 'touch up; {sleep}' & until [ -e up ]; do sleep 0.01; done"
        self.command = f"{self.detach}; {sleep}"

    def count(self):
        return sum(process.info["cmdline"] == [self._name, "120"] for process in psutil.process_iter(["cmdline"]))


@pytest.fixture
def sleepers(tmp_path):
    return Sleepers(f"{tmp_path}/sleeper")
