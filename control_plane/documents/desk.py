"""What work on a batch is done with. Every model call is charged to the batch, usable or not."""

from dataclasses import dataclass

from assay_core.models.endpoint import ModelEndpoint
from control_plane.accounts import User
from control_plane.authoring.completions import Completions, PaidFor, Schema
from control_plane.authoring.drafts import Drafts
from control_plane.authoring.models import Spent
from control_plane.documents.models import Batch
from control_plane.errands import Errands


@dataclass(frozen=True)
class Desk:
    user: User
    batch: Batch
    model: ModelEndpoint
    completions: Completions
    drafts: Drafts
    errands: Errands[Batch]

    async def complete(self, instruction: str, message: str, schema: type[Schema]) -> Schema:
        try:
            reply = await self.completions.complete(self.user, self.model, instruction, message, schema)
        except PaidFor as failure:
            await self.charge(failure.spent)
            raise
        await self.charge(reply.spent)
        return reply.value

    async def charge(self, spent: Spent) -> None:
        self.batch.spent += spent
        await self.save()

    async def save(self) -> None:
        await self.errands.save(self.batch)
