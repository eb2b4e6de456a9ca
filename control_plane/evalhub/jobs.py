"""A job is a group of ordinary campaigns, one for each benchmark, private to whoever submitted it."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from pydantic import BaseModel, Field

from assay_core.errors import AssayError, Conflict, NotFound
from control_plane.accounts import Accounts, User
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.states import CampaignStatus
from control_plane.campaigns.views import CampaignView
from control_plane.evalhub import standing
from control_plane.evalhub.directory import Directory
from control_plane.evalhub.models import Job, JobStatus, Resource, Results, State, Submission
from control_plane.evalhub.planning import plan
from control_plane.evalhub.provider import JobEnded, Provider
from control_plane.faults import own_fault
from control_plane.settings import Settings
from control_plane.store.campaigns import CampaignStore
from control_plane.store.jobs import JobStore
from control_plane.store.tables import CampaignRow, JobRow

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_CLOSING_SECONDS = 10
_REPEATED = "No new job was started: this one was just submitted with equal fields. To run again, change the name."


class JobQuery(BaseModel):
    status: State | None = None
    name: str | None = None
    # Separated by commas. A job has them all.
    tags: str = ""
    limit: int = Field(default=50, ge=1, le=1000)
    offset: int = Field(default=0, ge=0)


class Jobs:
    def __init__(
        self,
        settings: Callable[[], Settings],
        store: JobStore,
        accounts: Accounts,
        campaigns: Campaigns,
        providers: Sequence[Provider],
        when_ended: Sequence[JobEnded] = (),
    ) -> None:
        self._settings = settings
        self._store = store
        self._accounts = accounts
        self._campaigns = campaigns
        self._campaign_rows = CampaignStore(store.database)
        self._providers = {provider.kind: provider for provider in providers}
        self._when_ended = when_ended
        self._tasks: dict[str, asyncio.Task[None]] = {}
        # The jobs whose task is starting campaigns or reporting, and not just waiting.
        self._at_work: set[str] = set()
        self._closing = False

    async def directory(self, user: User) -> Directory:
        return await Directory.of(user, self._providers.values())

    async def submit(self, user: User, submission: Submission) -> Job:
        """Stores the job and its drafts in one transaction. They start in the background."""
        job, campaigns = await plan(user, submission, await self.directory(user), self._settings())

        async def keep() -> JobRow:
            while (kept := await self._store.add(job, campaigns)) is not job:
                if await self._state(kept) not in {State.FAILED, State.CANCELLED}:
                    return kept
                # Whoever has mended the cause wants another run.
                await self._store.note(kept.job_id, acknowledged=True)
            self._attend(job)
            return job

        # Shielded: a client that hangs up must not leave a job that nothing starts.
        view = await self._view(await asyncio.shield(keep()))
        if view.resource.id != job.job_id:
            view.status.message.message = _REPEATED
        return view

    async def get(self, user: User, job_id: str, wait: float = 0) -> Job:
        """With `wait`, returns when the job has ended or after that many seconds."""
        job, deadline = await self._named(user, job_id), asyncio.get_running_loop().time() + wait
        if job.unstarted or job.unreported:
            # A private control plane resumes nothing by itself, so the job would be pending for ever.
            self._attend(job)
        while asyncio.get_running_loop().time() < deadline and not (await self._state(job)).ended:
            await asyncio.sleep(_POLL_SECONDS)
            job = await self._named(user, job_id)
        return await self._view(job)

    async def search(self, user: User, query: JobQuery) -> tuple[list[Job], int]:
        """One page, the latest first, and how many match in all."""
        tags = set(filter(None, query.tags.split(",")))
        found = [
            job
            for job in await self._store.of_user(user.user_id)
            if query.name in {None, job.submission.name}
            and tags <= set(job.submission.tags or [])
            and (query.status is None or await self._state(job) == query.status)
        ]
        return [await self._view(job) for job in found[query.offset :][: query.limit]], len(found)

    async def cancel(self, user: User, job_id: str) -> bool:
        """False if only regrades were running, which are stopped and leave the job as it was before them."""
        job = await self._named(user, job_id)
        if (state := await self._state(job)).ended and state != State.CANCELLED:
            raise Conflict(f"Job {job_id} is {state}, so there is nothing to cancel.")
        await asyncio.shield(self._cancel(user, job))
        return await self._state(await self._store.get(user.user_id, job_id)) == State.CANCELLED

    async def erase(self, user: User, job_id: str) -> None:
        """With its campaigns, for good."""
        job = await self._named(user, job_id)
        await asyncio.shield(self._cancel(user, job))
        for part in job.parts:
            with suppress(NotFound):
                await self._campaigns.get(user, part.campaign_id, _CLOSING_SECONDS)
                await self._campaigns.delete(user, part.campaign_id)
        await self._store.delete(job_id)

    async def _cancel(self, user: User, job: JobRow) -> None:
        await self._store.cancel(job)
        for part in job.parts:
            with suppress(Conflict, NotFound):
                await self._campaigns.cancel(user, part.campaign_id)
                regrade = (await self._campaigns.get(user, part.campaign_id)).regrade
                if regrade and regrade.before.status == CampaignStatus.PAUSED:
                    # That may have stopped only the regrade, which leaves the campaign paused again.
                    await self._campaigns.get(user, part.campaign_id, _CLOSING_SECONDS)
                    await self._campaigns.cancel(user, part.campaign_id)

    async def _named(self, user: User, job_id: str) -> JobRow:
        job = await self._store.get(user.user_id, job_id)
        if not job.acknowledged:
            await self._store.note(job_id, acknowledged=True)
        return job

    async def _state(self, job: JobRow) -> State:
        states = [standing.benchmark_state(row) for row in await self._store.campaigns(job)]
        return standing.job_state(states, cancelled=job.cancelled)

    async def _view(self, job: JobRow) -> Job:
        rows, statuses, results = await self._store.campaigns(job), [], []
        for index, (part, kind, row) in enumerate(zip(job.parts, job.kinds, rows, strict=True)):
            state = standing.benchmark_state(row)
            campaign = await self._campaign(row, state) if row else None
            statuses.append(standing.benchmark_status(index, part, state, campaign))
            if campaign and state.ended and campaign.result_summary.attempts:
                own = await self._providers[kind].metrics(campaign)
                metrics = standing.common_metrics(campaign.result_summary) | own
                results.append(standing.benchmark_result(index, part, state, metrics))
        state = standing.job_state([one.status for one in statuses], cancelled=job.cancelled)
        test = standing.job_test(job.parts, results, job.threshold) if state == State.COMPLETED else None
        if test:
            # EvalHub's SDK drops every `test`.
            verdict = {"job_score": test.score, "job_threshold": test.threshold, "job_pass": float(test.passed)}
            for result in results:
                result.metrics |= verdict
        created_at = standing.moment(job.created_at)
        updated_at = standing.moment(max([job.created_at, *(row.updated_at for row in rows if row)]))
        return Job(
            **dict(job.submission),
            resource=Resource(id=job.job_id, owner=job.owner_id, created_at=created_at, updated_at=updated_at),
            status=JobStatus(state=state, message=standing.job_message(state, statuses), benchmarks=statuses),
            results=Results(benchmarks=results, test=test, mlflow_experiment_url=job.experiment_url),
        )

    async def _campaign(self, row: CampaignRow, state: State) -> CampaignView:
        if state == State.RUNNING or row.status == CampaignStatus.CANCELLING:
            return await self._campaigns.get(User(row.owner_id), row.campaign_id)
        return CampaignView.of(row, row.summary)

    async def resume(self) -> None:
        """Takes up what an earlier control plane accepted and did not get to."""
        for job in await self._store.unfinished():
            self._attend(job)

    def _attend(self, job: JobRow) -> None:
        if job.job_id not in self._tasks and not self._closing:
            self._at_work.add(job.job_id)
            self._tasks[job.job_id] = asyncio.create_task(self._see_through(job))

    async def _see_through(self, job: JobRow) -> None:
        try:
            for part, kind in zip(job.parts, job.kinds, strict=True):
                if self._closing:
                    return
                await self._start(job, part.campaign_id, self._providers[kind])
            await self._store.note(job.job_id, unstarted=False)
            # Read again: an earlier task may have reported it since.
            if (await self._store.get(job.owner_id, job.job_id)).unreported:
                await self._report(job)
        except NotFound:
            log.info("Job erased", extra={"job_id": job.job_id})
        finally:
            self._at_work.discard(job.job_id)
            del self._tasks[job.job_id]

    async def _start(self, job: JobRow, campaign_id: str, provider: Provider) -> None:
        async def waiting() -> bool:
            row = next(
                (row for row in await self._store.campaigns(job) if row and row.campaign_id == campaign_id), None
            )
            return bool(row and row.status == CampaignStatus.DRAFT and standing.benchmark_state(row) == State.PENDING)

        if not await waiting():
            return
        try:
            await provider.start(await self._accounts.acting_for(job.owner_id), campaign_id)
        except Exception as error:
            reason = str(error)
            if not isinstance(error, AssayError):
                log.exception("Campaign did not start", extra={"campaign_id": campaign_id})
                reason = own_fault(error)
            if not self._closing and await waiting():
                await self._campaign_rows.note(campaign_id, error=reason, interrupted=False)

    async def _report(self, job: JobRow) -> None:
        self._at_work.discard(job.job_id)
        while self._when_ended and not await self._has_settled(job):
            await asyncio.sleep(_POLL_SECONDS * 4)
        self._at_work.add(job.job_id)
        # Noted first: a report that a crash cuts short is better than two.
        await self._store.note(job.job_id, unreported=False)
        view = await self._view(await self._store.get(job.owner_id, job.job_id))
        for hook in self._when_ended:
            try:
                if url := await hook(await self._accounts.acting_for(job.owner_id), view):
                    await self._store.note(job.job_id, experiment_url=url)
            except Exception:
                log.exception("Job was not reported", extra={"job_id": job.job_id})

    async def _has_settled(self, job: JobRow) -> bool:
        rows = await self._store.campaigns(job)
        return all(
            standing.benchmark_state(row).ended and row.status != CampaignStatus.CANCELLING for row in rows if row
        )

    async def busy(self) -> bool:
        """Whether a job still has campaigns to start, or has ended and is still to be reported."""
        for job in await self._store.unfinished() if self._tasks else []:
            if job.job_id in self._tasks and await self._has_settled(job):
                return True
        return bool(self._at_work)

    async def close(self) -> None:
        self._closing = True
        # A start that loses its benchmark server halfway would count as failed, so it is given time to finish.
        if at_work := [self._tasks[job_id] for job_id in self._at_work]:
            await asyncio.wait(at_work, timeout=_CLOSING_SECONDS)
        for task in (tasks := list(self._tasks.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
