"""Starts, resumes and cancels optimizations. Every check comes before anything is paid for."""

from contextlib import suppress
from uuid import uuid4

from assay_core.errors import Conflict, InvalidInput, NotFound
from assay_core.models.endpoint import ModelEndpoint
from assay_core.protocol import Run, RunRequest, SessionRequest
from control_plane.accounts import User
from control_plane.attempt.agents.adk.instructions import DEFAULT_INSTRUCTION
from control_plane.authoring.completions import Completions, ModelRequest
from control_plane.bench_link import BenchLink
from control_plane.campaigns.launcher import Launcher, Together
from control_plane.campaigns.models import CampaignRequest, Configuration
from control_plane.campaigns.service import Campaigns
from control_plane.comparisons.service import Comparisons
from control_plane.errands import Errands
from control_plane.model_choice import fingerprint
from control_plane.optimizing.models import Candidate, Optimization, OptimizeRequest, Resumption
from control_plane.optimizing.search import Search
from control_plane.optimizing.split import split
from control_plane.optimizing.trials import Trials, count_spend
from control_plane.store.attempts import AttemptStore
from control_plane.store.errands import ErrandStore

_KEPT_FIELDS = CampaignRequest.model_fields.keys() - {"api_key", "question_ids", "all_questions"}


class _Checked(Exception):
    """Unwinds a start that has passed its checks."""


class Optimizations:
    def __init__(
        self,
        store: ErrandStore,
        campaigns: Campaigns,
        comparisons: Comparisons,
        completions: Completions,
        launcher: Launcher,
        link: BenchLink,
    ) -> None:
        self.errands = Errands(store, Optimization)
        self._attempts = AttemptStore(store.database)
        self._campaigns = campaigns
        self._comparisons = comparisons
        self._completions = completions
        self._launcher = launcher
        self._link = link
        self._keys: dict[str, str] = {}

    async def start(self, user: User, request: OptimizeRequest) -> Optimization:
        draft = self._campaigns.draft(user, request)
        if draft.configuration.agent != "adk":
            raise InvalidInput("Only the built-in agent, adk, takes an instruction to improve.")
        bench = await self._link.connect(self._link.configured_url)
        session_id = await bench.open_session(SessionRequest(model_name=draft.model_name))

        async def freeze(question_ids: list[str]) -> Run:
            return await bench.create_run(session_id, RunRequest(question_ids=question_ids, bank_paths=request.banks))

        whole = await freeze(request.question_ids)
        parts = {part: await freeze(ids) for part, ids in split(whole.question_ids, request.seed).items()}
        job_id = uuid4().hex
        job = Optimization(
            **request.model_dump(include={"proposer", "rounds", "seed", "max_cost_usd"}),
            id=job_id,
            owner_id=user.user_id,
            experiment=request.experiment or f"optimize-{job_id[:8]}",
            campaign=request.model_dump(mode="json", include=request.model_fields_set & _KEPT_FIELDS),
            key_fingerprint=fingerprint(request.api_key) if request.api_key else None,
            model_name=draft.model_name,
            base_url=draft.configuration.base_url,
            parts=parts,
            candidates=[
                Candidate(number=0, instruction=request.instruction or DEFAULT_INSTRUCTION, model_written=False)
            ],
        )
        # A later change of the default model must not reach the later campaigns.
        job.campaign["model_name"] = draft.configuration.named_model or draft.model_name
        proposer = self._proposer(user, job, request.api_key)
        capped = Configuration(max_cost_usd=job.max_cost_usd)
        await self._launcher.check_spending(
            capped, await self._launcher.served(proposer), None, call_model=bool(job.proposer)
        )
        await self._check_launch(user, request, whole)
        return await self._go(user, job, request.api_key)

    async def _check_launch(self, user: User, request: CampaignRequest, whole: Run) -> None:
        """On all the questions, so that a judge that only the last part needs is missed now."""

        async def stop(_: Run) -> None:
            raise _Checked

        campaign_id = (await self._campaigns.create(user, request)).campaign_id
        try:
            with suppress(_Checked):
                await self._campaigns.start(user, campaign_id, together=Together(whole, stop))
        finally:
            await self._campaigns.delete(user, campaign_id)

    async def resume(self, user: User, job_id: str, request: Resumption) -> Optimization:
        job = await self.get(user, job_id)
        if job.status == "running" and request.max_cost_usd:
            raise Conflict("It is running. Its cap can be changed only while it is stopped.")
        if job.status in {"running", "completed"}:
            return job
        key = request.api_key or self._keys.get(job.id)
        if job.key_fingerprint and not key:
            raise InvalidInput(
                "Its model key was not stored. Resume it with `assay optimize --resume`, or give api_key."
            )
        job.max_cost_usd = request.max_cost_usd or job.max_cost_usd
        return await self._go(user, job, key)

    async def _go(self, user: User, job: Optimization, key: str | None) -> Optimization:
        trials = Trials(user, job, key, self.errands, self._campaigns, self._comparisons, self._attempts)
        await self.errands.start(job, Search(trials, self._completions, self._proposer(user, job, key)).run)
        if key:
            self._keys[job.id] = key
        return await self.get(user, job.id)

    def _proposer(self, user: User, job: Optimization, key: str | None) -> ModelEndpoint:
        if job.proposer:
            return self._completions.endpoint(user, ModelRequest(model_name=job.proposer))
        if key:
            return ModelEndpoint(model=job.model_name, base_url=job.base_url, api_key=key)
        return self._completions.endpoint(user, ModelRequest.model_validate(job.campaign))

    async def get(self, user: User, job_id: str, wait: float = 0) -> Optimization:
        await count_spend(job := await self.errands.get(user, job_id, wait), self._attempts)
        return job

    async def cancel(self, user: User, job_id: str) -> Optimization:
        for trial in (await self.errands.cancel(user, job_id)).trials:
            if trial.score is None:
                with suppress(NotFound):
                    if (await self._campaigns.get(user, trial.campaign_id)).status != "draft":
                        await self._campaigns.cancel(user, trial.campaign_id)
        return await self.get(user, job_id)
