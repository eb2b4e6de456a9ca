"""Gets one campaign's attempts their new grades from its benchmark server, or says what they would be."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from assay_core.protocol import Job
from assay_core.regrading import MAX_PLANNED_JOBS, JudgeCall, Plan, PlanRequest, RegradeRequest
from control_plane.campaigns.context import Context
from control_plane.campaigns.grading_phase import ended_job
from control_plane.campaigns.states import UNFINISHED_ATTEMPTS
from control_plane.regrading.grades import NewGrade
from control_plane.regrading.resubmission import Resubmitter
from control_plane.store.regrades import RegradeStore
from control_plane.store.tables import AttemptRow


@dataclass
class Step:
    """An attempt whose grade may not be the current one."""

    row: AttemptRow
    # As far as it is known without a judge's call.
    foreseen: NewGrade | None
    judge_calls: list[JudgeCall] = field(default_factory=list)
    # Whether the server holds the submission, and can regrade it by itself.
    held: bool = True


class Regrader:
    def __init__(self, context: Context, store: RegradeStore) -> None:
        self._context = context
        self._banks = context.campaign.configuration.banks
        self._resubmitter = Resubmitter(context, store)
        self.needs_new_run: dict[str, str] = {}

    async def plan(self, attempts: Sequence[AttemptRow], judges: list[str] | None, *, verify: bool) -> list[Step]:
        """Calls no judge, and changes no attempt. Only with `verify` does a step foresee its score."""
        rows = [row for row in attempts if row.work and row.grading_job_id and row.status not in UNFINISHED_ATTEMPTS]
        plans, steps = await self._plans([str(row.grading_job_id) for row in rows], verify=verify), []
        await self._resubmitter.look_up([row for row in rows if row.grading_job_id not in plans])
        for row in rows:
            plan = plans.get(str(row.grading_job_id))
            if obstacle := plan.obstacle if plan else await self._resubmitter.obstacle(row):
                self.needs_new_run[row.question_id] = obstacle
            elif not plan:
                if not self._resubmitter.is_current(row, judges):
                    steps.append(Step(row, await self._resubmitter.already_graded(row), held=False))
            elif plan.grade and plan.task:
                steps.append(Step(row, NewGrade(plan.grade, plan.task, plan.same_criteria), plan.judge_calls))
            elif row.score is None:
                # The server finished after the campaign had stopped waiting.
                job = await ended_job(self._context, plan.job_id)
                steps += [Step(row, NewGrade(job.result, row.question))] if job.result else []
        return steps

    async def _plans(self, job_ids: list[str], *, verify: bool) -> dict[str, Plan]:
        if not (bench := self._context.bench).extensions:
            return {}
        parts = [job_ids[at : at + MAX_PLANNED_JOBS] for at in range(0, len(job_ids), MAX_PLANNED_JOBS)]
        requests = [PlanRequest(job_ids=part, bank_paths=self._banks, verify=verify) for part in parts]
        return {
            plan.job_id: plan for part in await asyncio.gather(*map(bench.plan_regrades, requests)) for plan in part
        }

    async def grade(self, step: Step) -> Job:
        context = self._context
        if not step.held:
            return await ended_job(context, await self._resubmitter.submit(step.row))
        assert step.foreseen
        request = RegradeRequest(version=step.foreseen.task.version, bank_paths=self._banks)
        job = await context.ask_bench(context.bench.regrade, step.row.grading_job_id, request)
        return await ended_job(context, job.job_id)

    def new_grade(self, step: Step, job: Job) -> NewGrade:
        if not step.held:
            return self._resubmitter.new_grade(step.row, job)
        assert step.foreseen and job.result
        return NewGrade(job.result, step.foreseen.task, step.foreseen.same_criteria, job)
