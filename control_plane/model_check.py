"""One tiny call to a model, made the way an attempt makes it."""

import tempfile
from pathlib import Path
from uuid import uuid4

from assay_core.errors import InvalidInput, Unavailable
from assay_core.models.endpoint import ModelEndpoint
from assay_core.models.faults import NO_REPLY
from control_plane.attempt.agents import PROBE
from control_plane.attempt.spec import AttemptSpec, Ending, Outcome
from control_plane.executors.base import Executor

_SECONDS = 20


async def call_once(executor: Executor, endpoint: ModelEndpoint) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="assay-") as scratch:
        spec = AttemptSpec(
            attempt_id=PROBE,
            session_id=uuid4().hex,
            folder=Path(scratch) / PROBE,
            prompt="Reply with the word OK.",
            agent=PROBE,
            model=endpoint,
            model_retries=0,
            timeout_seconds=_SECONDS,
        )
        return await executor.run(spec, lambda _: None)


async def require_callable(executor: Executor, endpoint: ModelEndpoint) -> None:
    """Raises for what waiting cannot mend. A model that is busy or slow is left to the attempts' own patience."""
    for _ in range(3):
        outcome = await call_once(executor, endpoint)
        if outcome.ending == Ending.MODEL_REFUSED:
            raise InvalidInput(outcome.error)
        if NO_REPLY not in (outcome.error or ""):
            return
    raise Unavailable(f"{outcome.error} Check that it runs at {endpoint.base_url or 'its provider'}.")
