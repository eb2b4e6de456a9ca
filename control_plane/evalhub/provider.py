"""What jobs need of a source of benchmarks, and of a tracker of experiments."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from assay_core.errors import InvalidInput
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
    # `num_examples` comes as `limit`.
    parameters: dict[str, Any]
    # Fields of a `CampaignRequest`: label, experiment, max_parallelism, and the model or the agent.
    campaign: dict[str, Any]

    def require_only(self, known: Sequence[str]) -> None:
        if unknown := self.parameters.keys() - set(known):
            raise InvalidInput(f"{self.benchmark.id} has no parameter {min(unknown)!r}. {parameters_hint(known)}")


def parameters_hint(known: Sequence[str]) -> str:
    return f"A benchmark's parameters: {', '.join(known)}. num_examples is another name for limit."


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
