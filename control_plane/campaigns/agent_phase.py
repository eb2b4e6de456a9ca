"""The first half of an attempt, which holds a slot: fetch the task, run the agent, put its outcome on disk."""

import asyncio
from collections import Counter
from contextlib import closing
from typing import Any

from assay_core.errors import UpstreamRefused
from assay_core.paths import remove_tree, write_atomically
from assay_core.protocol import Task
from assay_core.workspace import input_paths
from control_plane.attempt.spec import LIMITS, AttemptSpec, Ending, Event, Outcome
from control_plane.campaigns.context import Context
from control_plane.campaigns.meter import Pause
from control_plane.campaigns.models import TaskPayload, Work
from control_plane.campaigns.recorded import RECORDED, frozen_answers
from control_plane.campaigns.states import AttemptStatus, Cause
from control_plane.executors.base import Executor
from control_plane.records.event_log import EventLog
from control_plane.store.attempts import Pending
from control_plane.store.tables import session_id

# How often an attempt may end so before it has failed. Outages count only while the model gives no reply between.
MAX_TRIES = {Ending.FAULT: 3, Ending.OUTAGE: 3, Ending.WORKER_LOST: 8}
# So many attempts in a row show that the model is gone, and that the rest would only fail too.
MAX_OUTAGES_IN_A_ROW = 10


class AgentPhase:
    def __init__(self, context: Context, executor: Executor, attempt: Pending) -> None:
        self._context = context
        self._executor = executor
        self._attempt = attempt
        self._folder = context.folder(attempt)
        self._log: EventLog | None = None
        self._setbacks: Counter[Ending] = Counter()

    @property
    def spend(self) -> dict[str, Any]:
        return self._log.spend if self._log else {}

    async def run(self) -> Outcome | None:
        """None if every try met a fault of ours, in which case the attempt has failed."""
        meter = self._context.meter
        meter.check_disk()
        await self._context.move(self._attempt, AttemptStatus.RUNTIME_STARTING, cause=None, error=None)
        self._folder.root.mkdir(parents=True, exist_ok=True)
        with closing(EventLog(self._folder.events)) as self._log:
            outcome = await self._try_until_no_fault(self._log)
        meter.outages_in_a_row += outcome.ending == Ending.OUTAGE
        if outcome.ending == Ending.MODEL_REFUSED or (
            outcome.ending == Ending.OUTAGE and meter.outages_in_a_row >= MAX_OUTAGES_IN_A_ROW
        ):
            raise Pause(outcome.error)
        meter.check_disk()
        if outcome.ending in MAX_TRIES:
            failure = {"cause": Cause.INFRASTRUCTURE, "error": outcome.error}
            await self._context.move(self._attempt, AttemptStatus.FAILED, **failure, **self.spend)
            return None
        # On disk before anything else is tried, so that no later fault can cost the agent's run.
        write_atomically(self._folder.outcome, outcome.model_dump_json())
        await self._context.move(self._attempt, AttemptStatus.SUBMITTING, **recorded(outcome, self._log))
        return outcome

    async def _try_until_no_fault(self, log: EventLog) -> Outcome:
        meter = self._context.meter

        def on_event(event: Event) -> None:
            meter.observe(event)
            log.append(event)
            # An agent that starts again each time would otherwise repeat its first calls for ever.
            if event.reply:
                self._setbacks[Ending.OUTAGE] = 0

        while True:
            spec = await self._prepare(self._history(log))
            payload = TaskPayload(prompt=spec.prompt, data_files=[path.partition("/")[2] for path in spec.inputs])
            running = {"task_payload": payload, "resumed": bool(spec.history), **log.spend}
            await self._context.move(self._attempt, AttemptStatus.RUNNING, **running)
            outcome = await self._executor.run(spec, on_event, meter.permit)
            if outcome.ending == Ending.WORKER_LOST:
                log.note(outcome.error or "")
            elif outcome.ending == Ending.FAULT:
                # What the agent saw of a broken sandbox, or what the model rejected, must not carry over.
                log.note("That try met a fault that is not the agent's. Nothing of it is graded.", "restart")
            self._setbacks[outcome.ending] += 1
            if self._setbacks[outcome.ending] >= MAX_TRIES.get(outcome.ending, 1):
                return outcome

    def _history(self, log: EventLog) -> list[Event]:
        """What to go on from. Only the built-in agent records whole replies."""
        history = log.history()
        if history and self._folder.stale.exists():
            log.note("The attempt's files did not all come back from its node, so it starts again.", "restart")
            return []
        if any(event.reply for event in history):
            log.note("The attempt was interrupted, and goes on from its last step.")
            return history
        if history:
            log.note("The attempt was interrupted, and starts again.", "restart")
        return []

    async def _prepare(self, history: list[Event]) -> AttemptSpec:
        context, attempt, configuration = self._context, self._attempt, self._context.campaign.configuration
        task = await context.ask_bench(context.bench.task, context.run_id(attempt), attempt.question_id)
        inputs = _inputs_of(task)
        if not history:
            await self._lay_out(task, inputs)
        solution = None
        if configuration.agent == "reference":
            solution = await context.ask_bench(context.bench.solution, task.run_id, task.question_id)
        recorded = None
        if configuration.agent == RECORDED:
            recorded = frozen_answers(context.home.evaluations / context.campaign.campaign_id)[task.question_id]
        return AttemptSpec(
            attempt_id=attempt.attempt_id,
            session_id=session_id(context.campaign.campaign_id, attempt.position),
            folder=self._folder.root,
            prompt=task.prompt,
            follow_ups=task.follow_ups,
            inputs=list(inputs.values()),
            model=context.model,
            solution=solution,
            recorded_answer=recorded,
            sandbox=context.sandbox,
            history=history,
            **context.agent,
            **configuration.model_dump(include={"flash", "instruction", "max_turns", "timeout_seconds"}),
        )

    async def _lay_out(self, task: Task, inputs: dict[str, str]) -> None:
        folder = self._folder
        if folder.workspace.exists():
            await asyncio.to_thread(remove_tree, folder.workspace, folder.home, folder.tmp, folder.turns)
        folder.stale.unlink(missing_ok=True)
        for name, path in inputs.items():
            target = folder.workspace / path
            target.parent.mkdir(parents=True, exist_ok=True)
            await self._context.ask_bench(self._context.bench.download, task, name, target)


def _inputs_of(task: Task) -> dict[str, str]:
    try:
        return input_paths([file.path for file in task.data_files])
    except ValueError as error:
        raise UpstreamRefused(f"The question's data file {error}.") from None


def recorded(outcome: Outcome, log: EventLog) -> dict[str, Any]:
    """The attempt's columns that an outcome fills."""
    work = Work(**outcome.model_dump(include=set(Work.model_fields)), num_events=log.count)
    limited = outcome.ending in LIMITS
    return {
        "work": work,
        "active_ms": outcome.active_ms,
        "truncated": limited,
        "cause": None,
        "error": None,
        **log.spend,
    }
