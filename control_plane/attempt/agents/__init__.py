"""The kinds of agent. Each is a module with `create(provider) -> Agent`, imported when it is first used."""

import asyncio
import gc
import importlib
import threading

from assay_core.errors import InvalidInput
from control_plane.attempt.agents.base import Agent
from control_plane.attempt.agents.choice import COMMAND, FOLDER, REMOTE

AGENTS = {
    "adk": "control_plane.attempt.agents.adk.agent",
    "reference": "control_plane.attempt.agents.reference",
    "noop": "control_plane.attempt.agents.noop",
    "recorded": "control_plane.attempt.agents.recorded",
    FOLDER: "control_plane.attempt.agents.adk_folder.agent",
    COMMAND: "control_plane.attempt.agents.command",
    REMOTE: "control_plane.attempt.agents.remote",
}
# The kinds that go on with `Attempt.next_turn`.
CONVERSING = {"adk", "reference", "noop", FOLDER, COMMAND, REMOTE}
PROBE, COMPLETION, PROJECTION = "probe", "completion", "projection"
_MODULES = AGENTS | {PROBE: "control_plane.attempt.agents.probe"}
_MODULES |= {kind: f"control_plane.authoring.in_worker.{kind}" for kind in (COMPLETION, PROJECTION)}

_loaded: dict[tuple[str, str | None], Agent] = {}
_loading = threading.Lock()


async def load_agent(name: str, provider: str | None) -> Agent:
    """Imports take seconds, so they run in a thread while other attempts go on."""
    if name not in _MODULES:
        raise InvalidInput(f"There is no agent {name!r}. Choose one of {', '.join(AGENTS)}.")
    return _loaded.get((name, provider)) or await asyncio.to_thread(_load, name, provider)


def _load(name: str, provider: str | None) -> Agent:
    with _loading:
        if (name, provider) not in _loaded:
            # What is imported stays for good; the collector would only scan it again and again.
            gc.disable()
            try:
                _loaded[name, provider] = importlib.import_module(_MODULES[name]).create(provider)
                gc.freeze()
            finally:
                gc.enable()
        return _loaded[name, provider]
