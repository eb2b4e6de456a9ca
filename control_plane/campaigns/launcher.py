"""Takes a campaign from draft, paused or ended to running. Every check comes before any agent is paid for."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assay_core.errors import AssayError, Conflict, InvalidInput
from assay_core.models.endpoint import ModelEndpoint
from assay_core.protocol import Run, RunRequest, SessionRequest, TaskEntry
from assay_core.validation import some_of
from control_plane.attempt.agents import CONVERSING
from control_plane.attempt.agents.choice import REMOTE
from control_plane.attempt.agents.remote_server import require_reachable
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.bench_client import BenchClient
from control_plane.bench_link import BenchLink
from control_plane.campaigns.backoff import Backoff
from control_plane.campaigns.context import Context
from control_plane.campaigns.meter import Meter
from control_plane.campaigns.models import MAX_ATTEMPTS, Configuration, Credentials
from control_plane.campaigns.provenance import agent_fields, freeze_agent
from control_plane.campaigns.recorded import RECORDED, freeze_answers
from control_plane.campaigns.scheduler import Scheduler
from control_plane.campaigns.states import LIVE_CAMPAIGNS, CampaignStatus
from control_plane.disk import disk_problem, keep_reserve
from control_plane.home import Home
from control_plane.local_models import LocalModels
from control_plane.model_check import require_callable
from control_plane.model_choice import endpoint_of, fingerprint, jury
from control_plane.prices import Prices
from control_plane.sandboxing import choose_sandbox
from control_plane.settings import Settings
from control_plane.store.attempts import AttemptStore
from control_plane.store.campaigns import CampaignStore
from control_plane.store.tables import CampaignRow


@dataclass(frozen=True)
class Together:
    """For a campaign that starts with others, or not at all."""

    # Another campaign's run, whose frozen questions this one takes.
    like: Run | None
    # Awaited with this campaign's run once every check has passed. If it raises, nothing runs.
    when_checked: Callable[[Run], Awaitable[None]]


def require_runnable(campaign: CampaignRow) -> None:
    if campaign.origin:
        raise Conflict(
            f"Campaign {campaign.campaign_id} was imported, and cannot be run or graded here. Launch a new one."
        )
    if task := campaign.configuration.public:
        raise Conflict(
            f"Inspect runs and scores campaign {campaign.campaign_id}, so it cannot be resumed, retried or regraded. "
            f"Run it again with `assay public run {task.task}`."
        )


class Launcher:
    def __init__(
        self,
        home: Home,
        settings: Callable[[], Settings],
        environment: Mapping[str, str],
        link: BenchLink,
        scheduler: Scheduler,
        local_models: LocalModels,
    ) -> None:
        self._home = home
        self._settings = settings
        self._environment = environment
        self._link = link
        self._scheduler = scheduler
        self._campaigns: CampaignStore = scheduler.campaigns
        self._backoffs: dict[tuple[str, str | None], Backoff] = defaultdict(Backoff)
        self._local_models = local_models

    async def start(self, campaign: CampaignRow, credentials: Credentials, together: Together | None = None) -> None:
        require_runnable(campaign)
        campaign_id, configuration, url = campaign.campaign_id, campaign.configuration, self._link.configured_url
        if not await self._campaigns.move(
            campaign_id, CampaignStatus.STARTING, error=None, interrupted=False, benchmark_url=url
        ):
            raise InvalidInput(f"Campaign {campaign_id} has been started before. Only a draft can be started.")
        campaign.benchmark_url = url
        # A fault in the set-up leaves a draft that can be started once it is mended. One in the selection cannot be.
        on_error = CampaignStatus.DRAFT
        try:
            model = await self._model_of(campaign, credentials)
            sandbox = await choose_sandbox(
                self._settings().sandbox,
                self._scheduler.executor,
                network=configuration.network,
                unconfined=configuration.unconfined,
            )
            if url and configuration.banks:
                raise InvalidInput(
                    f"A bank folder needs the local benchmark server, but {url} is configured. "
                    "Host the bank there, or unset benchmark.server_url (MAT_BENCH_SERVER_URL)."
                )
            provenance = await asyncio.to_thread(
                freeze_agent,
                configuration,
                campaign.model_name,
                self.hiding(sandbox, configuration.banks),
                self._agent_copy(campaign),
            )
            bench = await self._link.connect(url)
            on_error = CampaignStatus.FAILED
            runs, tasks = await _freeze(campaign, bench, together.like if together else None)
            if configuration.agent == RECORDED:
                folder = self._home.evaluations / campaign_id
                await asyncio.to_thread(freeze_answers, folder, configuration.banks, runs[0].question_ids)
            on_error = CampaignStatus.DRAFT
            judged = [task.question_id for task in tasks if task.needs_judge]
            judges = await self._require_jury(campaign, bench, some_of(judged)) if judged else None
            await self.check_spending(configuration, model, judges, call_model=True)
            if together:
                await together.when_checked(runs[0])
            activated = await self._campaigns.activate(
                campaign_id,
                tasks,
                configuration=configuration.model_copy(update={"question_ids": runs[0].question_ids}),
                sandbox=sandbox,
                provenance=provenance,
                judges=judges,
                benchmark_session_id=runs[0].session_id,
                benchmark_run_ids=[run.run_id for run in runs],
                warnings=runs[0].warnings + self._cap_warning(configuration),
            )
        except BaseException as error:
            status = on_error if isinstance(error, InvalidInput) else CampaignStatus.DRAFT
            await self._campaigns.move(campaign_id, status, error=str(error) if isinstance(error, AssayError) else None)
            raise
        if activated:
            await self._run(campaign, model, bench)

    async def resume(
        self, campaign: CampaignRow, credentials: Credentials, *, retry: bool = False, check_model: bool = True
    ) -> None:
        """With `retry`, the attempts that ended without a score are opened again too."""
        require_runnable(campaign)
        campaign_id, judges = campaign.campaign_id, campaign.judges
        needs_agent = await AttemptStore(self._campaigns.database).any_without_work(campaign_id, unscored=retry)
        model = await self._model_of(campaign, credentials) if needs_agent else None
        if needs_agent and campaign.sandbox:
            await self._scheduler.executor.choose_backend(campaign.sandbox.backend)
        await self._agent_of(campaign)
        bench = await self._link.connect(campaign.benchmark_url)
        if judges is not None:
            judges = await self._require_jury(campaign, bench, "its questions")
            if campaign.judges and sorted(judges) != sorted(campaign.judges):
                raise Conflict(
                    f"It was judged by {some_of(campaign.judges)} so far, and the judges now are {some_of(judges)}. "
                    "One campaign's scores need one jury: restore the earlier one, or use `assay regrade`."
                )
        await self.check_spending(campaign.configuration, model, judges, call_model=check_model)
        if not await self._campaigns.reopen(
            campaign_id, retry=retry, judges=judges, configuration=campaign.configuration
        ):
            raise Conflict(f"Campaign {campaign_id} was resumed or cancelled meanwhile.")
        await self._run(campaign, model, bench)

    async def _model_of(self, campaign: CampaignRow, credentials: Credentials) -> ModelEndpoint | None:
        configuration, settings = campaign.configuration, self._settings()
        if configuration.choice.kind == REMOTE:
            await require_reachable(configuration.choice.target or "")
        if not configuration.calls_model:
            return None
        name, entry, url = campaign.model_name, configuration.named_model, configuration.base_url
        if credentials.api_key:
            model = ModelEndpoint(model=name, base_url=url, api_key=credentials.api_key)
            await self._campaigns.note(campaign.campaign_id, key_fingerprint=fingerprint(credentials.api_key))
        else:
            model = endpoint_of(name, entry, url, settings, self._environment, campaign.key_fingerprint)
        self._scheduler.warm(configuration, model)
        return await self.served(model)

    async def served(self, model: ModelEndpoint) -> ModelEndpoint:
        """A local model with the address of its server, which is started if need be. Any other as it is."""
        if not model.is_local:
            return model
        if (settings := self._settings()).executor != "local":
            raise InvalidInput(
                f"{model.model} would listen on this machine alone, where a cluster cannot reach it. "
                "Serve it yourself, and name it as openai/NAME with its base URL."
            )
        in_use = [campaign.model_name for campaign in await self._campaigns.in_states(LIVE_CAMPAIGNS)]
        return await self._local_models.serve(model, in_use, settings.local_max_tokens)

    def _agent_copy(self, campaign: CampaignRow) -> Path:
        return self._home.evaluations / campaign.campaign_id / "agent"

    async def _agent_of(self, campaign: CampaignRow) -> dict[str, Any]:
        return await asyncio.to_thread(
            agent_fields, campaign.configuration, campaign.provenance, self._agent_copy(campaign)
        )

    async def _require_jury(self, campaign: CampaignRow, bench: BenchClient, questions: str) -> list[str]:
        if (url := campaign.benchmark_url) is None:
            await self.seat_jury()
        judges = info.judges if (info := await bench.info()) else None
        # A baseline costs nothing, and its other criteria are worth seeing.
        if judges or (campaign.configuration.baseline and campaign.configuration.agent != RECORDED):
            return judges or []
        fix = (
            f"Start the benchmark server at {url} with --llm-judge PROVIDER/MODEL"
            if url
            else "Name one with `assay config set judges=PROVIDER/MODEL`"
        )
        raise InvalidInput(f"A judge must grade {questions}, and none is configured. {fix}.")

    async def seat_jury(self) -> None:
        """Gives the local benchmark server the judges that the settings name now."""
        wanted = jury(self._settings(), self._environment)
        others = [one.campaign_id for one in await self._campaigns.in_states(LIVE_CAMPAIGNS) if one.judges]
        if wanted != self._link.local.judges and others:
            raise Conflict(f"The judges were changed while campaign {others[0]} uses them. Wait until it ends.")
        await self._link.local.seat(wanted)

    async def check_spending(
        self, configuration: Configuration, model: ModelEndpoint | None, judges: list[str] | None, *, call_model: bool
    ) -> None:
        if problem := disk_problem(self._home):
            raise Conflict(problem)
        prices = Prices(self._settings().prices)
        payees = [*([(model.model, model.base_url)] if model else []), *((judge, None) for judge in judges or [])]
        # Asked in any case, so that the price list is read now and not in the middle of an attempt.
        unpriced = [name for name, url in payees if not prices.knows(name, url)]
        if unpriced and configuration.max_cost_usd is not None:
            raise InvalidInput(
                f"A spending cap needs the price of {unpriced[0]}, which is unknown. Give it in dollars per million "
                f"tokens: `assay config set prices.{unpriced[0]}.input=USD prices.{unpriced[0]}.output=USD`."
            )
        if model and call_model:
            await require_callable(self._scheduler.executor, model)

    def _cap_warning(self, configuration: Configuration) -> list[str]:
        cap = self._scheduler.max_concurrency
        if configuration.max_parallelism <= cap:
            return []
        return [f"At most {cap} attempts run at once, not {configuration.max_parallelism}: raise ASSAY_MAX_CONCURRENCY"]

    def hiding(self, policy: SandboxPolicy, banks: Sequence[Path] = ()) -> SandboxPolicy:
        hidden = [self._home.root, self._home.config.resolve(), *self._link.local.banks, *banks]
        return policy.model_copy(update={"hidden": hidden})

    def meter(self, model: ModelEndpoint | None, cap_usd: float | None = None, spent_usd: float = 0) -> Meter:
        backoff = self._backoffs[model.model, model.base_url] if model else Backoff()
        return Meter(self._home, Prices(self._settings().prices), model, backoff, cap_usd, spent_usd)

    async def _run(self, stale: CampaignRow, model: ModelEndpoint | None, bench: BenchClient) -> None:
        campaign = await self._campaigns.get(stale.owner_id, stale.campaign_id)
        configuration, attempts = campaign.configuration, AttemptStore(self._campaigns.database)
        assert campaign.sandbox, "it is recorded when the campaign starts"
        keep_reserve(self._home)
        context = Context(
            campaign=campaign,
            agent=await self._agent_of(campaign),
            model=model,
            meter=self.meter(model, configuration.max_cost_usd, await attempts.known_spend(campaign.campaign_id)),
            sandbox=self.hiding(campaign.sandbox, configuration.banks),
            bench=bench,
            bench_settings=self._settings().benchmark,
            home=self._home,
            attempts=attempts,
        )
        self._scheduler.run(context)


async def _freeze(campaign: CampaignRow, bench: BenchClient, like: Run | None) -> tuple[list[Run], list[TaskEntry]]:
    configuration = campaign.configuration
    session = SessionRequest(model_name=campaign.model_name, baseline=configuration.baseline)
    selection = RunRequest(question_ids=configuration.question_ids, bank_paths=configuration.banks)
    session_id = await bench.open_session(session)
    if like:
        first = await _repeat(bench, like.model_copy(update={"session_id": session_id}))
        first.warnings = like.warnings
    else:
        first = await bench.create_run(session_id, selection)
    tasks = await bench.tasks(first.run_id)
    _check_tasks(configuration, tasks)
    return [first, *[await _repeat(bench, first) for _ in range(1, configuration.repeats)]], tasks


def _check_tasks(configuration: Configuration, tasks: Sequence[TaskEntry]) -> None:
    if (attempts := len(tasks) * configuration.repeats) > MAX_ATTEMPTS:
        raise InvalidInput(f"That makes {attempts:,} attempts, and a campaign holds {MAX_ATTEMPTS:,}. Split it.")
    if conversations := [task for task in tasks if task.turns]:
        named = some_of([task.question_id for task in conversations])
        if configuration.choice.kind not in CONVERSING:
            raise InvalidInput(
                f"This kind of agent answers once, so it cannot hold the conversation of {named}. "
                "Leave those out, or choose another agent."
            )
        if withheld := [task.question_id for task in conversations if not task.has_follow_ups]:
            raise InvalidInput(
                f"The benchmark server keeps the later turns of {some_of(withheld)} from our token. "
                "Use the token that owns the bank, or one that the server's operator trusts."
            )
    if configuration.agent == "reference" and (
        unsolved := [task.question_id for task in tasks if not task.has_solution]
    ):
        raise InvalidInput(
            f"The reference agent has no solution to run for {some_of(unsolved)}. It needs a solution.py in the "
            "question's folder and a token that owns the bank. Leave those out, or choose another agent."
        )


async def _repeat(bench: BenchClient, first: Run) -> Run:
    request = RunRequest(repeat_of=first.run_id, question_ids=None if bench.extensions else first.question_ids)
    run = await bench.create_run(first.session_id, request)
    if run.catalog_hash != first.catalog_hash:
        raise Conflict("The questions changed while they were being frozen. Start the campaign again.")
    return run
