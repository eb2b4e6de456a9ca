"""One task under way: grants Inspect its slots and model calls, and records what it reports."""

import asyncio
import json
import logging
import math
import time
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any

from assay_core.errors import AssayError, InvalidInput, Unavailable
from assay_core.models.endpoint import ModelEndpoint
from assay_core.protocol import TaskEntry
from assay_core.submission import Usage
from assay_core.validation import some_of
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.spec import Event
from control_plane.campaigns.launcher import Launcher
from control_plane.campaigns.meter import Pause
from control_plane.campaigns.models import MAX_ATTEMPTS, Provenance
from control_plane.campaigns.scheduler import STOPPED, Scheduler
from control_plane.campaigns.states import AttemptStatus, CampaignStatus
from control_plane.faults import own_fault
from control_plane.home import Home
from control_plane.public.models import PublicBenchmark
from control_plane.public.process import Inspect, inspect_name
from control_plane.public.samples import Sample, Unreadable, ending_of
from control_plane.store.attempts import AttemptStore, Pending
from control_plane.store.public import PublicStore
from control_plane.store.tables import CampaignRow

log = logging.getLogger(__name__)

LOG, METRICS = "inspect-log.json", "inspect-metrics.json"
_MOST_ERRORS_IN_A_ROW = 10

Message = dict[str, Any]


@dataclass
class _Begun:
    attempt: Pending
    usage: Usage = field(default_factory=Usage)
    cost_usd: float | None = 0
    # Its next model call was not granted.
    held: bool = False


class RunningTask:
    def __init__(
        self,
        home: Home,
        scheduler: Scheduler,
        launcher: Launcher,
        campaign: CampaignRow,
        benchmark: PublicBenchmark,
        model: ModelEndpoint,
        start: Callable[[], AbstractAsyncContextManager[Inspect]],
    ) -> None:
        assert campaign.configuration.public
        self._home, self._scheduler, self._benchmark, self._model = home, scheduler, benchmark, model
        self._campaign, self._id, self._wanted = campaign, campaign.campaign_id, campaign.configuration.public
        self._attempts = AttemptStore(scheduler.campaigns.database)
        self._meter = launcher.meter(model, campaign.configuration.max_cost_usd)
        # Prices the transcripts, whose calls the other has counted already.
        self._pricer = launcher.meter(model)
        self._questions: dict[str, TaskEntry] = {}
        self._queued: dict[tuple[str, int], Pending] = {}
        # Each holds one of the server's slots.
        self._begun: dict[tuple[str, int], _Begun] = {}
        self._admissions: list[asyncio.Task[None]] = []
        self._score = self._wanted.score
        self._score_was_seen = False
        self._errors_in_a_row = 0
        self._stop_reason: str | None = None
        self.began = time.monotonic()
        self.dispatched = 0
        self._work = asyncio.create_task(self._follow(start))
        self.task = asyncio.create_task(self._run())

    def cancel(self) -> None:
        if not self._work.cancelling():
            self._work.cancel()

    interrupt = cancel

    async def _run(self) -> None:
        reason, unreadable = None, False
        try:
            await self._work
        except asyncio.CancelledError:
            reason = STOPPED
        except (AssayError, Unreadable, OSError) as error:
            reason, unreadable = str(error), isinstance(error, Unreadable)
        except Exception as error:
            log.exception("Public benchmark failed", extra={"campaign_id": self._id})
            reason = own_fault(error)
        finally:
            for admission in self._admissions:
                admission.cancel()
            await asyncio.gather(*self._admissions, return_exceptions=True)
            for _ in self._begun:
                self._scheduler.slots.release()
        campaigns = self._scheduler.campaigns
        if not reason and (self._queued or self._begun):
            reason = "Inspect ended without running every sample."
        if reason:
            await PublicStore(campaigns.database).fail(self._id, reason, withdraw_scores=unreadable)
        if (await campaigns.get(self._campaign.owner_id, self._id)).status in {
            CampaignStatus.ACTIVE,
            CampaignStatus.CANCELLING,
        }:
            await campaigns.settle(self._id, STOPPED)

    async def _follow(self, start: Callable[[], AbstractAsyncContextManager[Inspect]]) -> None:
        handlers: dict[str, Callable[[Message], Coroutine[Any, Any, None]]] = {
            "plan": self._plan,
            "begin": self._begin,
            "call": self._call,
            "usage": self._count,
            "end": self._end,
        }
        async with start() as self._inspect:
            while (message := await self._inspect.receive())["kind"] != "done":
                await handlers[message["kind"]](message)
                # Calls in flight are paid for, so they are waited for.
                if self._stop_reason and all(begun.held for begun in self._begun.values()):
                    raise Unavailable(self._stop_reason)
            if message.get("log"):
                await self._keep(message)
            if message["error"]:
                raise Unavailable(f"Inspect could not run {self._wanted.task}. {message['error'][:2000]}")

    async def _plan(self, message: Message) -> None:
        task, samples, epochs = self._wanted.task, message["samples"], message["epochs"]
        if len(samples) * epochs > MAX_ATTEMPTS:
            raise InvalidInput(f"A campaign has at most {MAX_ATTEMPTS:,} attempts. Give a limit, or fewer repeats.")
        about = {"task_type": task, "domain": self._benchmark.group, "version": message["version"]}
        self._questions = {
            sample: TaskEntry(position=position, question_id=f"{task}:{sample}", **about)
            for position, sample in enumerate(samples)
        }
        questions = list(self._questions.values())
        change = {"question_ids": [one.question_id for one in questions], "repeats": epochs}
        configuration = self._campaign.configuration.model_copy(update=change)
        provenance = Provenance(
            agent=f"inspect_evals/{task} {message['version']}",
            model=self._campaign.model_name,
            instruction=None,
            code_sha256=None,
            python=message["python"],
            packages=message["packages"],
            limits=configuration.model_dump(include={"max_cost_usd", "max_parallelism"}),
            isolated=False,
        )
        sandbox = SandboxPolicy(backend="unconfined", network=True)
        if not await self._scheduler.campaigns.activate(
            self._id, questions, configuration=configuration, sandbox=sandbox, provenance=provenance
        ):
            raise asyncio.CancelledError
        attempts = await self._attempts.unfinished(self._id)
        self._queued = {(samples[one.position % len(samples)], one.repeat + 1): one for one in attempts}
        self.began, self.dispatched = time.monotonic(), len(attempts)
        self._inspect.send(message["number"])

    async def _begin(self, message: Message) -> None:
        key = _key(message)
        if key not in self._queued:
            raise Unavailable(f"{self._wanted.task} runs a sample that it did not list, {key[0]}.")

        async def admit() -> None:
            await self._scheduler.slots.acquire()
            if self._stop_reason:
                self._scheduler.slots.release()
                return
            begun = self._begun[key] = _Begun(self._queued.pop(key))
            await self._move(begun, AttemptStatus.RUNTIME_STARTING)
            await self._move(begun, AttemptStatus.RUNNING)
            self._inspect.send(message["number"])

        self._admissions = [*(one for one in self._admissions if not one.done()), asyncio.create_task(admit())]

    async def _call(self, message: Message) -> None:
        try:
            self._meter.check_disk()
            self._meter.check_cap()
        except Pause as pause:
            # Without its advice to resume.
            self._stop_reason = self._stop_reason or str(pause).partition(". ")[0] + "."
        if not self._stop_reason:
            self._inspect.send(message["number"])
        elif begun := self._begun.get(_key(message)):
            begun.held = True

    async def _count(self, message: Message) -> None:
        event = Event(kind="model_call", time=0, usage=Usage(**message["usage"]), model=self._named(message["model"]))
        self._meter.observe(event)
        if event.usage and (begun := self._begun.get(_key(message))):
            begun.usage += event.usage
            known = begun.cost_usd is not None and event.cost_usd is not None
            begun.cost_usd = (begun.cost_usd or 0) + (event.cost_usd or 0) if known else None
            await self._move(begun, AttemptStatus.RUNNING, **begun.usage.model_dump(), cost_usd=begun.cost_usd)

    async def _end(self, message: Message) -> None:
        key, sample = _key(message), Sample.model_validate(message)
        begun = self._begun[key]
        await asyncio.to_thread(self._write_transcript, begun.attempt, self._priced(sample.transcript()))
        if names := [score.name for score in sample.scores if not sample.error]:
            self._score = self._score or names[0]
            self._score_was_seen |= self._score in names
            if not self._score_was_seen:
                raise Unreadable(f"{self._wanted.task} has no score `{self._score}`. It has {some_of(names)}.")
        status, values = ending_of(sample, self._wanted, self._score, self._questions[key[0]])
        await self._move(begun, AttemptStatus.SUBMITTING)
        await self._move(begun, AttemptStatus.GRADING)
        await self._move(begun, status, **values)
        del self._begun[key]
        self._errors_in_a_row = self._errors_in_a_row + 1 if sample.error else 0
        if self._errors_in_a_row >= _MOST_ERRORS_IN_A_ROW and self._queued:
            self._stop_reason = f"{self._errors_in_a_row} samples in a row failed. The last: {values['error']}"
        self._scheduler.slots.release()

    async def _keep(self, message: Message) -> None:
        """Inspect's log and figures, with a warning if its figure for our score is no plain mean."""
        folder, metrics = self._home.evaluations / self._id, message["metrics"]
        await asyncio.to_thread(self._inspect.keep_log, message["log"], folder / LOG)
        (folder / METRICS).write_text(json.dumps(metrics))
        if (mean := (await self._scheduler.campaigns.summary(self._id)).mean_score) is None:
            return
        worst, best = self._wanted.scale
        ours = worst + mean * (best - worst)
        own = [value for name, value in metrics.items() if name.startswith(f"{self._score}.")] or [*metrics.values()]
        if own and not math.isclose(ours, own[0], abs_tol=1e-6):
            figures = ", ".join(f"{name} {value:.4g}" for name, value in list(metrics.items())[:8])
            warning = f"The score here is the mean of `{self._score}`. Inspect adds this task up otherwise: {figures}."
            await self._scheduler.campaigns.note(self._id, warnings=[warning])

    def _named(self, model: str) -> str | None:
        """None for the campaign's own model."""
        return None if model == inspect_name(self._model) else model

    def _priced(self, events: list[Event]) -> list[Event]:
        for event in events:
            event.model = event.model and self._named(event.model)
            self._pricer.observe(event)
        return events

    def _write_transcript(self, attempt: Pending, events: list[Event]) -> None:
        folder = AttemptFolder(self._home.attempt_folder(self._id, attempt.position))
        folder.create()
        lines = (event.model_dump_json(exclude_none=True) + "\n" for event in events)
        folder.events.write_text("".join(lines), encoding="utf-8")

    async def _move(self, begun: _Begun, target: AttemptStatus, **values: Any) -> None:
        await self._attempts.move(self._id, begun.attempt.attempt_id, target, **values)


def _key(message: Message) -> tuple[str, int]:
    """A sample's id and epoch. A model call may belong to no sample."""
    sample, epoch = message["sample"] or ("", 0)
    return sample, epoch
