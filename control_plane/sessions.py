"""A user's conversations with the built-in agent. Each message is one run, which goes on from the transcript."""

import asyncio
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from typing import Annotated, Any, BinaryIO, Literal
from uuid import uuid4

from pydantic import BaseModel, StringConstraints

from assay_core.errors import BadRequest, Conflict, TooMany
from assay_core.paths import remove_tree
from assay_core.submission import Usage
from assay_core.workspace import INPUTS
from control_plane.accounts import User
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.spec import AttemptSpec, Ending, Event
from control_plane.campaigns.launcher import Launcher
from control_plane.campaigns.meter import Pause
from control_plane.campaigns.models import Instruction, Label
from control_plane.executors.base import Executor
from control_plane.home import Home
from control_plane.model_choice import choose_model, endpoint_of
from control_plane.records.event_log import EventLog
from control_plane.records.record import Record
from control_plane.sandboxing import choose_sandbox
from control_plane.settings import Settings, Url
from control_plane.store.sessions import SessionStore
from control_plane.store.tables import SessionRow

# For each message.
MAX_TURNS = 100
MAX_SECONDS = 3600
MAX_WORKING_PER_USER = 8
# Stored when a run begins and replaced when it ends, so it is what a killed server leaves.
_INTERRUPTED = "Assay stopped while the agent was at work. Send a message to go on."

MessageText = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200_000)]


class SessionRequest(BaseModel):
    title: Label | None = None
    model_name: Label | None = None
    base_url: Url | None = None
    instruction: Instruction | None = None
    network: bool = False


class SessionChange(BaseModel):
    """Only the fields that are given change."""

    title: Label | None = None
    shared: bool = False


class SessionView(SessionRequest):
    session_id: str
    owner_id: str
    status: Literal["idle", "running"]
    shared: bool
    # Why the last run ended early, if it did.
    error: str | None
    usage: Usage
    cost_usd: float | None
    created_at: float
    updated_at: float


def _title(message: str) -> str:
    """Cut by characters, since a path or a sentence in Chinese has no space to cut at."""
    line = " ".join(message[:500].split())
    return line if len(line) <= 70 else f"{line[:69].rstrip()}…"


class Sessions:
    def __init__(
        self,
        home: Home,
        settings: Callable[[], Settings],
        environment: Mapping[str, str],
        store: SessionStore,
        executor: Executor,
        launcher: Launcher,
    ) -> None:
        self._home = home
        self._settings = settings
        self._environment = environment
        self._store = store
        self._executor = executor
        self._launcher = launcher
        # By session: its owner, and its run.
        self._working: dict[str, tuple[str, asyncio.Task[None]]] = {}

    async def create(self, user: User, request: SessionRequest) -> SessionView:
        if request.network:
            user.require_admin("give an agent the network")
        settings = self._settings()
        name, entry, url = choose_model(request, user, settings, self._environment)
        model = endpoint_of(name, entry, url, settings, self._environment)
        self._executor.warm("adk", model.provider, 1)
        chosen: dict[str, Any] = {"model_name": name, "named_model": entry, "base_url": url, "cost_usd": 0}
        row = SessionRow(session_id=uuid4().hex, owner_id=user.user_id, **request.model_dump() | chosen)
        self._folder(row).create()
        await self._store.add(row)
        return self._view(row)

    async def visible(self, user: User) -> list[SessionView]:
        was_working = set(self._working)
        return [self._view(row, was_working) for row in await self._store.visible(user.user_id)]

    async def get(self, user: User, session_id: str, wait: float = 0) -> SessionView:
        """With `wait`, returns when the agent has stopped or after that many seconds."""
        was_working = self._working.copy()
        view = self._view(await self._store.get(user.user_id, session_id), was_working)
        if wait and session_id in was_working:
            await asyncio.wait([was_working[session_id][1]], timeout=wait)
            return await self.get(user, session_id)
        return view

    async def record(self, user: User, session_id: str) -> Record:
        row = await self._store.get(user.user_id, session_id)
        return Record(self._folder(row), f"session-{session_id[:8]}")

    async def change(self, user: User, session_id: str, change: SessionChange) -> SessionView:
        await self.require_own(user, session_id)
        await self._store.note(session_id, **change.model_dump(exclude_unset=True), updated_at=time.time())
        return await self.get(user, session_id)

    async def delete(self, user: User, session_id: str) -> None:
        row = await self.require_own(user, session_id)
        await self._store.delete(session_id)
        await self._stop(session_id)
        await asyncio.to_thread(remove_tree, self._folder(row).root)

    async def upload(self, user: User, session_id: str, files: Mapping[str, BinaryIO]) -> list[str]:
        await self.require_own(user, session_id)
        if not files:
            raise BadRequest("The form holds no file.")
        record = await self.record(user, session_id)
        for name, content in files.items():
            await asyncio.to_thread(record.files.add, f"{INPUTS}/{name}", content)
        return [f"{INPUTS}/{name}" for name in files]

    async def send(self, user: User, session_id: str, text: str) -> SessionView:
        row, settings = await self.require_own(user, session_id), self._settings()
        if row.network:
            user.require_admin("give an agent the network")
        sandbox = await choose_sandbox(settings.sandbox, self._executor, network=row.network)
        spec = AttemptSpec(
            attempt_id=session_id,
            session_id=session_id,
            folder=self._folder(row).root,
            prompt=text,
            chat=True,
            model=await self._launcher.served(
                endpoint_of(row.model_name, row.named_model, row.base_url, settings, self._environment)
            ),
            instruction=row.instruction,
            max_turns=MAX_TURNS,
            timeout_seconds=MAX_SECONDS,
            sandbox=self._launcher.hiding(sandbox),
        )
        if session_id in self._working:
            raise Conflict("The agent is still at work. Wait for it, or stop it.")
        if sum(owner == user.user_id for owner, _ in self._working.values()) >= MAX_WORKING_PER_USER:
            raise TooMany(f"{MAX_WORKING_PER_USER} of your sessions are at work already. Wait for one, or stop it.")
        self._working[session_id] = user.user_id, (task := asyncio.create_task(self._run(row, spec)))
        task.add_done_callback(lambda _: self._working.pop(session_id))
        title = row.title or _title(text)
        await self._store.note(session_id, title=title, error=_INTERRUPTED, updated_at=time.time())
        return await self.get(user, session_id)

    async def stop(self, user: User, session_id: str) -> SessionView:
        await self.require_own(user, session_id)
        await self._stop(session_id)
        return await self.get(user, session_id)

    async def close(self) -> None:
        await asyncio.gather(*map(self._stop, list(self._working)))

    async def _stop(self, session_id: str) -> None:
        if working := self._working.get(session_id):
            if not working[1].cancelling():
                working[1].cancel()
            await asyncio.wait([working[1]])

    async def _run(self, row: SessionRow, spec: AttemptSpec) -> None:
        meter, error = self._launcher.meter(spec.model), None
        saves: list[asyncio.Future[None]] = []

        def save(**values: Any) -> None:
            saves.append(asyncio.ensure_future(self._store.note(row.session_id, **log.spend, **values)))

        def on_event(event: Event) -> None:
            meter.observe(event)
            log.append(event)
            # At once, so that the cost shows while the agent works and outlasts a kill.
            if event.usage:
                save()

        with closing(EventLog(self._folder(row).events)) as log:
            try:
                if (stale := self._folder(row).stale).exists():
                    log.note(
                        "Not all files came back from the agent's node, so the conversation starts anew.", "restart"
                    )
                    stale.unlink()
                # Written here, so that it shows at once and is kept even if no worker starts.
                log.append(Event(kind="user", time=time.time(), text=spec.prompt))
                spec.history = log.history()
                outcome = await self._executor.run(spec, on_event, meter.permit)
                error = None if outcome.ending == Ending.FINISHED else outcome.error
            except (Pause, OSError) as fault:
                error = str(fault)
            except asyncio.CancelledError:
                with suppress(OSError):
                    log.note("Stopped.")
            save(error=error, updated_at=time.time())
            await asyncio.shield(asyncio.gather(*saves))

    async def require_own(self, user: User, session_id: str) -> SessionRow:
        return await self._store.get(user.user_id, session_id, to_change=True)

    def _folder(self, row: SessionRow) -> AttemptFolder:
        return AttemptFolder(self._home.session_folder(row.session_id))

    def _view(self, row: SessionRow, was_working: Collection[str] = ()) -> SessionView:
        """`was_working` is from before the row was read, since a run may end while the row is on its way here."""
        working = row.session_id in was_working or row.session_id in self._working
        state: dict[str, Any] = {"status": "running", "error": None} if working else {"status": "idle"}
        return SessionView(**row.model_dump() | state, usage=row.usage)
