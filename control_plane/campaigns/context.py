"""What the attempts of one running campaign share."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential_jitter

from assay_core.errors import Unavailable
from assay_core.models.endpoint import ModelEndpoint
from assay_core.retrying import with_retries
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.bench_client import BenchClient
from control_plane.campaigns.meter import Meter, Pause
from control_plane.campaigns.states import UNFINISHED_ATTEMPTS, AttemptStatus
from control_plane.disk import disk_problem
from control_plane.home import Home
from control_plane.settings import BenchmarkSettings
from control_plane.store.attempts import AttemptStore, Pending
from control_plane.store.tables import CampaignRow

log = logging.getLogger(__name__)

T = TypeVar("T")


class Superseded(Exception):
    """The attempt was cancelled meanwhile."""


@dataclass(frozen=True)
class Context:
    campaign: CampaignRow
    # The fields of `AttemptSpec` that name the agent.
    agent: dict[str, Any]
    model: ModelEndpoint | None
    meter: Meter
    sandbox: SandboxPolicy
    bench: BenchClient
    bench_settings: BenchmarkSettings
    home: Home
    attempts: AttemptStore

    @property
    def judges_are_capped(self) -> bool:
        return bool(self.campaign.judges) and self.campaign.configuration.max_cost_usd is not None

    def folder(self, attempt: Pending) -> AttemptFolder:
        return AttemptFolder(self.home.attempt_folder(self.campaign.campaign_id, attempt.position))

    def run_id(self, attempt: Pending) -> str:
        return self.campaign.benchmark_run_ids[attempt.repeat]

    async def move(self, attempt: Pending, target: AttemptStatus, **values: Any) -> None:
        if not await self.attempts.move(self.campaign.campaign_id, attempt.attempt_id, target, **values):
            raise Superseded
        if target == AttemptStatus.INTERRUPTED or target not in UNFINISHED_ATTEMPTS:
            ids = {"campaign_id": self.campaign.campaign_id, "attempt_id": attempt.attempt_id}
            ending = {name: values.get(name) for name in ("score", "cause", "error")}
            log.info("Attempt ended", extra={**ids, "question_id": attempt.question_id, "status": target, **ending})

    async def ask_bench(self, request: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """Rides out an outage of the benchmark server, and pauses the campaign if it lasts."""
        try:
            return await with_retries(lambda: request(*arguments), self._patience)
        except Unavailable as error:
            raise Pause(str(error)) from None

    def _patience(self) -> AsyncRetrying:
        return AsyncRetrying(
            retry=retry_if_exception_type(Unavailable),
            wait=wait_exponential_jitter(initial=0.2, max=5, jitter=0.2),
            stop=self._waited_enough,
            reraise=True,
        )

    def _waited_enough(self, state: RetryCallState) -> bool:
        # The local benchmark server shares our disk, and no wait makes room on it.
        return (state.seconds_since_start or 0) >= self.bench_settings.patience_seconds or bool(disk_problem(self.home))
