"""An agent behind `adk api_server`. It runs on its own server, which we do not isolate."""

import asyncio
import io
import mimetypes
import time
from contextlib import aclosing, suppress
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

from assay_core.errors import AssayError, Unavailable
from assay_core.paths import relative_path
from assay_core.submission import MAX_ARTIFACTS
from control_plane.attempt.agents.base import Agent, AgentStopped, Attempt
from control_plane.attempt.agents.remote_events import Json, Recorder, ending_of, is_model_call, parts_of
from control_plane.attempt.agents.remote_server import AdkServer, Oversized, Refused, connect
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.spec import LIMITS, AttemptSpec, Ending
from control_plane.records.files import WorkspaceFiles

_THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}
_MAX_FETCHED = 10 * MAX_ARTIFACTS
_ERROR_LENGTH = 2000


def create(provider: str | None) -> Agent:
    return _run


async def _run(attempt: Attempt) -> None:
    assert attempt.spec.agent_target
    try:
        async with connect(attempt.spec.agent_target) as server:
            await _Session(attempt, server).hold()
    except Unavailable as error:
        raise _outage(attempt, str(error)) from None
    except Refused as error:
        raise AgentStopped(Ending.MODEL_REFUSED, str(error)) from None


class _Session:
    def __init__(self, attempt: Attempt, server: AdkServer) -> None:
        self._attempt = attempt
        self._server = server
        self._recorder = Recorder(attempt.transcript)
        self._workspace = AttemptFolder(attempt.spec.folder).workspace
        self._fetched: set[str] = set()

    async def hold(self) -> None:
        attempt, spec = self._attempt, self._attempt.spec
        workdir = self._workspace if urlsplit(spec.agent_target).hostname in _THIS_MACHINE else None
        state = {"agent_mode": "flash" if spec.flash else "bench", "benchmark_mode": True}
        with attempt.clock.stopped():
            # Another try must not find this one's session.
            session_id = f"{spec.session_id}_{uuid4().hex[:8]}"
            await self._server.open_session(session_id, state | ({"custom_workdir": str(workdir)} if workdir else {}))
            for path in spec.inputs:
                content = await asyncio.to_thread((self._workspace / path).read_bytes)
                await self._server.save_artifact(path, content, _media_type(path, content))
        attempt.transcript.notice(f"Session {session_id} at {spec.agent_target}, which is not isolated.")
        message: str | None = _prompt(spec, workdir)
        attempt.transcript.user(message or "")
        while message:
            try:
                await self._say(message)
            except AgentStopped as stopped:
                if stopped.ending in LIMITS:
                    await self._fetch_artifacts()
                raise
            await self._fetch_artifacts()
            message = await attempt.next_turn()

    async def _say(self, message: str) -> None:
        await self._before_model_call()
        self._recorder.last_event_at, cut = time.monotonic(), False
        async with aclosing(self._server.run(message)) as events:
            async for event in events:
                if error := event.get("error"):
                    raise self._failure(str(error))
                if event.get("partial"):
                    continue
                if is_model_call(event):
                    self._recorder.spending(event)
                    # A call that nothing announced is paid for, but what it says does not count.
                    self._check_turns(self._attempt.transcript.turns)
                    cut = event.get("finishReason") == "MAX_TOKENS"
                self._recorder.content(event)
                if _leads_to_model_call(event):
                    await self._before_model_call()
        if cut:
            raise AgentStopped(Ending.REPLY_CUT, "The model's reply was cut off at its token limit.")

    async def _before_model_call(self) -> None:
        self._check_turns(self._attempt.transcript.turns + 1)
        await self._attempt.permit()

    def _check_turns(self, needed: int) -> None:
        if needed > (limit := self._attempt.spec.max_turns):
            raise AgentStopped(Ending.TURN_LIMIT, f"The agent used all of its {limit} turns.")

    def _failure(self, error: str) -> AgentStopped:
        ending, reason = ending_of(error), f"The remote agent stopped with {error[:_ERROR_LENGTH]}"
        return _outage(self._attempt, reason) if ending == Ending.OUTAGE else AgentStopped(ending, reason)

    async def _fetch_artifacts(self) -> None:
        """Makes the workspace hold the session's artifacts as they are now."""
        files, fetched = WorkspaceFiles(self._workspace), set()
        with self._attempt.clock.stopped():
            names = [name for name in await self._server.artifact_names() if name not in self._attempt.spec.inputs]
            if len(names) > _MAX_FETCHED:
                self._attempt.transcript.notice(f"Only {_MAX_FETCHED} of its {len(names)} artifacts were fetched.")
            for name in names[:_MAX_FETCHED]:
                try:
                    path = relative_path(name.removeprefix("user:"))
                    if (content := await self._server.load_artifact(name)) is None:
                        raise ValueError("the server has no content for it")
                    await asyncio.to_thread(files.add, path, io.BytesIO(content))
                    fetched.add(path)
                except (ValueError, AssayError) as error:
                    if isinstance(error, Unavailable | Refused) and not isinstance(error, Oversized):
                        raise
                    self._attempt.transcript.notice(f"The artifact {name!r} is left out: {error}")
        for path in self._fetched - fetched:
            with suppress(OSError):
                (self._workspace / path).unlink()
        self._fetched = fetched


def _outage(attempt: Attempt, reason: str) -> AgentStopped:
    """The notice makes the next try, and the other attempts, wait."""
    attempt.transcript.failed_call(reason, None)
    return AgentStopped(Ending.OUTAGE, reason)


def _leads_to_model_call(event: Json) -> bool:
    ends_here = (event.get("actions") or {}).get("skipSummarization")
    return not ends_here and any("functionResponse" in part for part in parts_of(event))


def _media_type(path: str, content: bytes) -> str:
    """Models take few types, and most files of this field are text under a name of their own."""
    with suppress(UnicodeDecodeError):
        if "\0" not in content.decode():
            return "text/plain"
    return mimetypes.guess_type(path)[0] or "application/octet-stream"


def _prompt(spec: AttemptSpec, workdir: Path | None) -> str:
    sections = [spec.prompt.strip()]
    if spec.inputs:
        heading = f"Input files, as artifacts of this session{f' and relative to {workdir}' if workdir else ''}:"
        sections.append("\n".join([heading, *(f"- {path}" for path in spec.inputs)]))
    sections.append(
        f"Save every file that the task asks for as an artifact of that name{f', or in {workdir}' if workdir else ''}, "
        "and give your final answer in your last message."
    )
    return "\n\n".join(sections)
