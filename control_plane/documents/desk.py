"""What one run of work on a batch is done with. Every model call is charged to the batch, usable or not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from assay_core.errors import Conflict
from assay_core.models.endpoint import ModelEndpoint
from control_plane.accounts import User
from control_plane.authoring.completions import Completions, PaidFor, Schema
from control_plane.authoring.drafts import Drafts
from control_plane.authoring.models import Spent
from control_plane.documents.models import DEFAULT_CAP_USD, Batch
from control_plane.errands import Errands


@dataclass
class Desk:
    user: User
    batch: Batch
    model: ModelEndpoint
    # The cap that the user named. The default one counts what has a price, and lets the rest through.
    max_cost_usd: float | None
    completions: Completions
    drafts: Drafts
    errands: Errands[Batch]
    _costs: list[float | None] = field(default_factory=list)

    async def complete(self, instruction: str, message: Mapping[str, Any], schema: type[Schema]) -> Schema:
        self.check_cap()
        try:
            reply = await self.completions.complete(self.user, self.model, instruction, message, schema)
        except PaidFor as failure:
            await self.charge(failure.spent)
            raise
        await self.charge(reply.spent)
        return reply.value

    def check_cap(self) -> None:
        if self.max_cost_usd and None in self._costs:
            raise Conflict("A call had no price or no token count, so the spending cap cannot be held.")
        if (spent := sum(filter(None, self._costs))) >= (cap := self.max_cost_usd or DEFAULT_CAP_USD):
            raise Conflict(f"The spending cap of ${cap:g} is reached, with ${spent:.4g} spent. What is done is kept.")

    async def charge(self, spent: Spent) -> None:
        self._costs.append(spent.cost_usd)
        self.batch.spent += spent
        await self.save()

    async def save(self) -> None:
        await self.errands.save(self.batch)
