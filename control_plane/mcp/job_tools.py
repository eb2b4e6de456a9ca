"""EvalHub's four tools."""

from datetime import datetime
from typing import Annotated

from mcp.server import MCPServer
from pydantic import BaseModel, Field

from assay_core.bank_profile import PassCriteria, ProviderGuidance, TargetType
from control_plane.evalhub.models import (
    Benchmark,
    BenchmarkStatus,
    CollectionRef,
    Experiment,
    ModelRef,
    RequestedBenchmark,
    Results,
    State,
    Submission,
)
from control_plane.mcp.caller import caller
from control_plane.mcp.tools import READS, SPENDS, STOPS, Limit, Offset, Page, add_tools, cut, fitting, paging
from control_plane.model_choice import offered_models

_BENCHMARKS_SHOWN = 40


class DiscoveredProvider(ProviderGuidance):
    id: str
    name: str
    title: str
    benchmark_ids: list[str] = Field(description="The first few. search_benchmarks finds the others.")
    benchmark_count: int


class Discovery(BaseModel):
    providers: list[DiscoveredProvider]
    collection_ids: list[str]
    models: list[str] = Field(description="The models and agents of the settings, for `model.name`.")


class Benchmarks(Page):
    benchmarks: list[Benchmark]


class Submitted(BaseModel):
    job_id: str
    state: State
    message: str


class Progress(Submitted, Page):
    progress_percent: int
    created_at: datetime | None
    started_at: datetime | None
    benchmarks: list[BenchmarkStatus]
    results: Results | None


class Cancelled(BaseModel):
    job_id: str
    message: str


async def discover_providers(target_type: TargetType | None = None, evaluates: list[str] | None = None) -> Discovery:
    """Lists the providers of benchmarks, with advice on choosing. A provider must match every word of `evaluates`."""
    assay, user = caller()
    directory, settings = await assay.jobs.directory(user), assay.settings()
    providers = [
        DiscoveredProvider(
            **dict(one.agent),
            id=one.resource.id,
            name=one.name,
            title=one.title,
            benchmark_ids=[benchmark.id for benchmark in one.benchmarks[:_BENCHMARKS_SHOWN]],
            benchmark_count=len(one.benchmarks),
        )
        for one in directory.providers.values()
        if target_type in {None, one.agent.target_type} and set(evaluates or []) <= set(one.agent.evaluates)
    ]
    models = [*offered_models(settings), *settings.agents]
    return Discovery(providers=providers, collection_ids=list(directory.collections), models=models)


async def search_benchmarks(
    query: str = "", labels: list[str] | None = None, offset: Offset = 0, limit: Limit = 20
) -> Benchmarks:
    """Benchmarks with their size and needs. Each has every word of `query`, and every label among its tags."""
    assay, user = caller()
    found = [
        one
        for one in (await assay.jobs.directory(user)).benchmarks(labels or [])
        if all(
            word in f"{one.id} {one.description} {' '.join(one.tags)}".casefold() for word in query.casefold().split()
        )
    ]
    shown = fitting(found[offset:][:limit])
    return Benchmarks(**dict(paging(len(found), offset, len(shown))), benchmarks=shown)


async def submit_evaluation(
    name: str,
    model: ModelRef,
    benchmarks: list[RequestedBenchmark] | None = None,
    collection: CollectionRef | None = None,
    description: str | None = None,
    tags: list[str] | None = None,
    experiment: Experiment | None = None,
    pass_criteria: PassCriteria | None = None,
) -> Submitted:
    """Starts a job, which pays for model calls and goes on if you leave. Give either `benchmarks` or `collection`."""
    assay, user = caller()
    submission = Submission(
        name=name,
        model=model,
        benchmarks=benchmarks,
        collection=collection,
        description=description,
        tags=tags,
        experiment=experiment,
        pass_criteria=pass_criteria,
    )
    job = await assay.jobs.submit(user, submission)
    return Submitted(job_id=job.resource.id, state=job.status.state, message=job.status.message.message)


async def get_job_status(
    job_id: str, wait_seconds: Annotated[float, Field(ge=0, le=50)] = 0, offset: Offset = 0
) -> Progress:
    """A job's state, campaigns and scores. With `wait_seconds`, answers as soon as it has ended, or after that long."""
    assay, user = caller()
    job = await assay.jobs.get(user, job_id, wait_seconds)
    benchmarks = job.status.benchmarks
    shown = fitting(benchmarks[offset:][:_BENCHMARKS_SHOWN])
    if job.results:
        indexes = {one.benchmark_index for one in shown}
        job.results.benchmarks = [one for one in job.results.benchmarks if one.benchmark_index in indexes]
    return Progress(
        **dict(paging(len(benchmarks), offset, len(shown))),
        job_id=job_id,
        state=job.status.state,
        message=cut(job.status.message.message, 2000),
        progress_percent=100 * sum(one.status.ended for one in benchmarks) // len(benchmarks),
        created_at=job.resource.created_at,
        started_at=min((one.started_at for one in benchmarks if one.started_at), default=None),
        benchmarks=shown,
        results=job.results,
    )


async def cancel_job(job_id: str) -> Cancelled:
    """Stops a job's campaigns. The scores that they have are kept."""
    assay, user = caller()
    if await assay.jobs.cancel(user, job_id):
        return Cancelled(job_id=job_id, message=f"Job {job_id} is cancelled.")
    return Cancelled(job_id=job_id, message=f"Job {job_id} had ended. Any regrade of its campaigns is stopped.")


def add_to(server: MCPServer[None]) -> None:
    add_tools(server, READS, discover_providers, search_benchmarks, get_job_status)
    add_tools(server, SPENDS, submit_evaluation)
    add_tools(server, STOPS, cancel_job)
