"""Grading stored submissions again."""

from fastapi import APIRouter

from assay_core.protocol import Job
from assay_core.regrading import Plan, PlanRequest, RegradeRequest
from bench_server.api.dependencies import Bench, Caller

extensions = APIRouter(tags=["submissions"])


@extensions.post("/regrade-plans")
async def plan_regrades(bench: Bench, caller: Caller, request: PlanRequest) -> list[Plan]:
    """What each job's submission would get under its question as it is now. Stores nothing and calls no judge."""
    return await bench.regrades.plan(caller.token_id, request)


@extensions.post("/grading-jobs/{job_id}/regrade")
async def regrade(bench: Bench, caller: Caller, job_id: str, request: RegradeRequest) -> Job:
    """A job that grades the same submission under the current question and jury. It never ranks."""
    return await bench.submissions.job(caller.token_id, await bench.regrades.start(caller.token_id, job_id, request))
