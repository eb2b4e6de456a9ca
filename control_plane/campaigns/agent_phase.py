"""The first half of an attempt, which holds a slot: fetch the task, run the agent, put its outcome on disk."""

import asyncio
import shutil
from contextlib import closing
from typing import Any

from assay_core.errors import UpstreamRefused
from assay_core.paths import write_atomically
from assay_core.protocol import Task
from assay_core.workspace import input_paths
from control_plane.attempt.folder import AttemptFolder
from control_plane.attempt.spec import AttemptSpec, Ending, Outcome
from control_plane.campaigns.context import Context, Pause
from control_plane.campaigns.event_log import EventLog
from control_plane.campaigns.models import TaskPayload, Work
from control_plane.campaigns.states import AttemptStatus, Cause
from control_plane.executors.base import Executor
from control_plane.store.attempts import Pending
from control_plane.store.tables import session_id

MAX_TRIES = 3
LIMITS = {Ending.TURN_LIMIT, Ending.CONTEXT_FULL, Ending.REPLY_CUT}


class AgentPhase:
    def __init__(self, context: Context, executor: Executor, attempt: Pending) -> None:
        self._context = context
        self._executor = executor
        self._attempt = attempt
        self._folder = context.folder(attempt)
        self._log: EventLog | None = None

    @property
    def spend(self) -> dict[str, Any]:
        """The attempt's usage columns, from every model call that was recorded."""
        return spend_of(self._log) if self._log else {}

    async def run(self) -> Outcome | None:
        """None if every try met a fault of ours, in which case the attempt has failed."""
        await self._context.move(self._attempt, AttemptStatus.RUNTIME_STARTING, cause=None, error=None)
        self._folder.root.mkdir(parents=True, exist_ok=True)
        with closing(EventLog(self._folder.events)) as self._log:
            outcome = await self._try_until_no_fault(self._log)
        if outcome.ending == Ending.MODEL_REFUSED:
            raise Pause(outcome.error)
        if outcome.ending == Ending.FAULT:
            failure = {"cause": Cause.INFRASTRUCTURE, "error": outcome.error}
            await self._context.move(self._attempt, AttemptStatus.FAILED, **failure, **self.spend)
            return None
        # On disk before anything else is tried, so that no later fault can cost the agent's run.
        write_atomically(self._folder.outcome, outcome.model_dump_json())
        await self._context.move(self._attempt, AttemptStatus.SUBMITTING, **recorded(outcome, self._log))
        return outcome

    async def _try_until_no_fault(self, log: EventLog) -> Outcome:
        if log.count:
            log.notice("The attempt was interrupted, and starts again.")
        for number in range(1, MAX_TRIES + 1):
            spec = await self._prepare()
            payload = TaskPayload(prompt=spec.prompt, data_files=[path.partition("/")[2] for path in spec.inputs])
            await self._context.move(self._attempt, AttemptStatus.RUNNING, task_payload=payload, **self.spend)
            outcome = await self._executor.run(spec, log.append)
            if outcome.ending != Ending.FAULT or number == MAX_TRIES:
                break
            log.notice(f"Try {number} met a fault that is not the agent's, so it starts again: {outcome.error}")
        return outcome

    async def _prepare(self) -> AttemptSpec:
        context, attempt, configuration = self._context, self._attempt, self._context.campaign.configuration
        task = await context.ask_bench(context.bench.task, context.run_id(attempt), attempt.question_id)
        if self._folder.workspace.exists():
            await asyncio.to_thread(_clear, self._folder)
        inputs = _inputs_of(task)
        for name, path in inputs.items():
            target = self._folder.workspace / path
            target.parent.mkdir(parents=True, exist_ok=True)
            await context.ask_bench(context.bench.download, task, name, target)
        solution = None
        if configuration.agent == "reference":
            solution = await context.ask_bench(context.bench.solution, task.run_id, task.question_id)
        return AttemptSpec(
            attempt_id=attempt.attempt_id,
            session_id=session_id(context.campaign.campaign_id, attempt.position),
            folder=self._folder.root,
            prompt=task.prompt,
            inputs=list(inputs.values()),
            model=context.model,
            solution=solution,
            sandbox=context.sandbox,
            **configuration.model_dump(include={"agent", "instruction", "max_turns", "timeout_seconds"}),
        )


def _inputs_of(task: Task) -> dict[str, str]:
    try:
        return input_paths([file.path for file in task.data_files])
    except ValueError as error:
        raise UpstreamRefused(f"The question's data file {error}.") from None


def _clear(folder: AttemptFolder) -> None:
    for path in (folder.workspace, folder.home, folder.tmp):
        if path.exists():
            shutil.rmtree(path)


def spend_of(log: EventLog) -> dict[str, Any]:
    return {**log.usage.model_dump(), "cost_usd": None if log.usage.total_tokens else 0}


def recorded(outcome: Outcome, log: EventLog) -> dict[str, Any]:
    """The attempt's columns that an outcome fills."""
    work = Work(**outcome.model_dump(include=set(Work.model_fields)), num_events=log.count)
    return {"work": work, "truncated": outcome.ending in LIMITS, "cause": None, "error": None, **spend_of(log)}
