"""What jobs need of a source of benchmarks, and of a tracker of experiments."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from control_plane.accounts import User
from control_plane.campaigns.views import CampaignView
from control_plane.evalhub.models import Benchmark, Collection, Job, ProviderView
from control_plane.store.tables import CampaignRow


@dataclass(frozen=True)
class Offer:
    providers: list[ProviderView] = field(default_factory=list)
    collections: list[Collection] = field(default_factory=list)


@dataclass(frozen=True)
class Order:
    """One benchmark of a job."""

    benchmark: Benchmark
    # `limit` comes as `num_examples`. The provider refuses those that it does not know.
    parameters: dict[str, Any]
    # Fields of a `CampaignRequest`: label, experiment, max_parallelism, and the model or the agent.
    campaign: dict[str, Any]


class Provider(Protocol):
    """One implementation may offer several of EvalHub's providers, as the banks do."""

    # Stored with each job, to find the implementation again after a restart.
    kind: str

    async def offer(self, user: User) -> Offer: ...

    async def draft(self, user: User, order: Order) -> CampaignRow:
        """The campaign, not yet stored. It is quick, spends nothing, and checks what the user may do."""

    async def start(self, user: User, campaign_id: str) -> None:
        """Starts the stored draft, in the background of the job. An `AssayError` fails this benchmark alone.

        From here on it is an ordinary campaign: the job reads its state, and cancels it, through `Campaigns`.
        """

    async def metrics(self, campaign: CampaignView) -> dict[str, float]:
        """Its own figures for a campaign that has ended, besides those that every campaign has."""


# Called once, with the owner, when a job that has an `experiment` has ended. It may return the experiment's URL.
# What it raises is logged, and changes nothing about the job.
JobEnded = Callable[[User, Job], Awaitable[str | None]]
