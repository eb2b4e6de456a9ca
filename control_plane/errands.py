"""Paid work of many steps that outlasts its request. It is private to its owner, and saved after each step."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Generic, Literal, TypeVar
from uuid import uuid4

from pydantic import BaseModel, Field

from assay_core.errors import AssayError, Conflict, NotFound
from control_plane.accounts import User
from control_plane.store.errands import ErrandStore
from control_plane.store.tables import ErrandRow

_INTERRUPTED = "Assay stopped before this was done. What was finished is kept."


class Errand(BaseModel):
    id: str = Field(default_factory=lambda: uuid4().hex)
    owner_id: str
    created_at: float = Field(default_factory=time.time)
    # An errand that has stopped short says why in `error`.
    status: Literal["running", "stopped", "completed", "cancelled"] = "running"
    error: str | None = None


E = TypeVar("E", bound=Errand)


class Errands(Generic[E]):
    def __init__(self, store: ErrandStore, model: type[E]) -> None:
        self._store = store
        self._model = model
        self._kind = model.__name__.lower()
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def save(self, errand: E) -> None:
        state = errand.model_dump(mode="json")
        row = ErrandRow(
            errand_id=errand.id, kind=self._kind, owner_id=errand.owner_id, created_at=errand.created_at, state=state
        )
        await asyncio.shield(self._store.put(row))

    async def of_user(self, user: User, errand_id: str | None = None) -> list[E]:
        # Before the read too, since an errand may end while its last running state is on the way here.
        alive = set(self._tasks)
        rows = await self._store.of_owner(self._kind, user.user_id, errand_id)
        errands = [self._model.model_validate(row.state) for row in rows]
        for errand in errands:
            if errand.status == "running" and errand.id not in {*alive, *self._tasks}:
                errand.status, errand.error = "stopped", _INTERRUPTED
        return errands

    async def get(self, user: User, errand_id: str, wait: float = 0) -> E:
        """With `wait`, returns when the errand stops running or after that many seconds."""
        if not (found := await self.of_user(user, errand_id)):
            raise NotFound(f"You have no {self._kind} {errand_id!r}.")
        if wait and found[0].status == "running":
            if task := self._tasks.get(errand_id):
                await asyncio.wait([task], timeout=wait)
            return await self.get(user, errand_id)
        return found[0]

    async def start(self, errand: E, work: Callable[[], Awaitable[None]]) -> None:
        if errand.id in self._tasks:
            raise Conflict(f"This {self._kind} is running. Wait until it ends.")
        errand.status, errand.error = "running", None
        saved = asyncio.ensure_future(self.save(errand))
        self._tasks[errand.id] = task = asyncio.create_task(self._run(errand, saved, work))
        task.add_done_callback(lambda _: self._tasks.pop(errand.id))
        await asyncio.shield(saved)

    async def _run(self, errand: E, saved: Awaitable[None], work: Callable[[], Awaitable[None]]) -> None:
        try:
            await asyncio.shield(saved)
            await work()
            errand.status = "completed"
        except AssayError as error:
            errand.status, errand.error = "stopped", str(error)
        except Exception:
            logging.getLogger(__name__).exception("%s %s failed", self._kind, errand.id)
            errand.status, errand.error = "stopped", "Assay met a fault of its own. The server's log has the details."
        finally:
            await self.save(errand)

    async def cancel(self, user: User, errand_id: str) -> E:
        await self.get(user, errand_id)
        if task := self._tasks.get(errand_id):
            task.cancel()
            await asyncio.wait([task])
        if (errand := await self.get(user, errand_id)).status != "completed":
            errand.status, errand.error = "cancelled", None
            await self.save(errand)
        return errand

    async def close(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
