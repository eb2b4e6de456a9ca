"""Named selections of questions."""

import time
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field, StringConstraints

from control_plane.accounts import User
from control_plane.campaigns.models import QuestionIds
from control_plane.store.question_sets import QuestionSetStore
from control_plane.store.tables import QuestionSetRow


class SetRequest(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
    question_ids: Annotated[QuestionIds, Field(min_length=1)]
    visibility: Literal["private", "shared"] = "private"

    def columns(self) -> dict[str, Any]:
        return {"name": self.name, "question_ids": self.question_ids, "shared": self.visibility == "shared"}


class SetView(SetRequest):
    set_id: str
    owner_id: str
    created_at: float
    updated_at: float

    @classmethod
    def of(cls, row: QuestionSetRow) -> "SetView":
        return cls(**row.model_dump(), visibility="shared" if row.shared else "private")


class QuestionSets:
    def __init__(self, store: QuestionSetStore) -> None:
        self._store = store

    async def visible(self, user: User) -> list[SetView]:
        return [SetView.of(row) for row in await self._store.visible(user.user_id)]

    async def get(self, user: User, set_id: str) -> SetView:
        return SetView.of(await self._store.get(user.user_id, set_id))

    async def create(self, user: User, request: SetRequest) -> SetView:
        row = QuestionSetRow(set_id=uuid4().hex, owner_id=user.user_id, **request.columns())
        await self._store.add(row)
        return SetView.of(row)

    async def replace(self, user: User, set_id: str, request: SetRequest) -> SetView:
        return SetView.of(await self._store.change(user.user_id, set_id, **request.columns(), updated_at=time.time()))

    async def delete(self, user: User, set_id: str) -> None:
        await self._store.delete(user.user_id, set_id)
