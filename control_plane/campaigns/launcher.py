"""Takes a campaign from draft or paused to running. Every check comes before any model call."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from assay_core.errors import AssayError, Conflict, InvalidInput
from assay_core.models.endpoint import ModelEndpoint
from assay_core.protocol import Run, RunRequest, SessionRequest, TaskEntry
from assay_core.validation import some_of
from control_plane.attempt.sandbox import check_sandbox
from control_plane.attempt.spec import SandboxPolicy
from control_plane.bench_client import BenchClient
from control_plane.bench_link import BenchLink
from control_plane.campaigns.context import Context
from control_plane.campaigns.models import MAX_ATTEMPTS, Configuration, Credentials
from control_plane.campaigns.scheduler import Scheduler
from control_plane.campaigns.states import CampaignStatus
from control_plane.home import Home
from control_plane.model_choice import fingerprint, require_key, stored_key
from control_plane.settings import Settings
from control_plane.store.attempts import AttemptStore
from control_plane.store.campaigns import CampaignStore
from control_plane.store.tables import CampaignRow


class Launcher:
    def __init__(
        self,
        home: Home,
        settings: Callable[[], Settings],
        environment: Mapping[str, str],
        link: BenchLink,
        scheduler: Scheduler,
        hosted_banks: Sequence[Path],
    ) -> None:
        self._home = home
        self._settings = settings
        self._environment = environment
        self._link = link
        self._scheduler = scheduler
        self._campaigns: CampaignStore = scheduler.campaigns
        self._hosted_banks = hosted_banks

    async def start(self, campaign: CampaignRow, credentials: Credentials) -> None:
        campaign_id, url = campaign.campaign_id, self._link.configured_url
        if not await self._campaigns.move(campaign_id, CampaignStatus.STARTING, error=None, benchmark_url=url):
            raise InvalidInput(f"Campaign {campaign_id} has been started before. Only a draft can be started.")
        # A fault in the set-up leaves a draft that can be started once it is mended. One in the selection cannot be.
        on_error = CampaignStatus.DRAFT
        try:
            model = await self._check_agent(campaign, credentials)
            if url and campaign.configuration.banks:
                raise InvalidInput(
                    f"A bank folder needs the local benchmark server, but {url} is configured. "
                    "Host the bank there, or unset benchmark.server_url (MAT_BENCH_SERVER_URL)."
                )
            bench = await self._link.connect(url)
            on_error = CampaignStatus.FAILED
            activated = await self._freeze(campaign, bench)
        except BaseException as error:
            status = on_error if isinstance(error, InvalidInput) else CampaignStatus.DRAFT
            await self._campaigns.move(campaign_id, status, error=str(error) if isinstance(error, AssayError) else None)
            raise
        if activated:
            await self._run(campaign, model, bench)

    async def resume(self, campaign: CampaignRow, credentials: Credentials) -> None:
        model = await self._check_agent(campaign, credentials)
        bench = await self._link.connect(campaign.benchmark_url)
        if not await self._campaigns.move(campaign.campaign_id, CampaignStatus.ACTIVE, error=None, interrupted=False):
            raise Conflict(f"Campaign {campaign.campaign_id} is no longer paused.")
        await self._run(campaign, model, bench)

    async def _check_agent(self, campaign: CampaignRow, credentials: Credentials) -> ModelEndpoint | None:
        configuration, model = campaign.configuration, None
        if not configuration.baseline:
            name, url, known_as = campaign.model_name, configuration.base_url, campaign.key_fingerprint
            key = credentials.api_key or stored_key(name, url, self._settings(), self._environment, known_as)
            model = require_key(ModelEndpoint(model=name, base_url=url, api_key=key), had_one=known_as is not None)
            if credentials.api_key:
                await self._campaigns.note(campaign.campaign_id, key_fingerprint=fingerprint(credentials.api_key))
        if configuration.agent != "noop":
            await check_sandbox()
        return model

    async def _freeze(self, campaign: CampaignRow, bench: BenchClient) -> bool:
        configuration = campaign.configuration
        session = SessionRequest(model_name=campaign.model_name, baseline=configuration.baseline)
        session_id = await bench.open_session(session)
        selection = RunRequest(question_ids=configuration.question_ids, bank_paths=configuration.banks)
        first = await bench.create_run(session_id, selection)
        tasks = await bench.tasks(first.run_id)
        _check_tasks(configuration, tasks)
        repeats = [await _repeat(bench, first) for _ in range(1, configuration.repeats)]
        return await self._campaigns.activate(
            campaign.campaign_id,
            tasks,
            configuration.repeats,
            configuration=configuration.model_copy(update={"question_ids": first.question_ids}),
            benchmark_session_id=session_id,
            benchmark_run_ids=[run.run_id for run in (first, *repeats)],
            warnings=first.warnings + self._cap_warning(configuration),
        )

    def _cap_warning(self, configuration: Configuration) -> list[str]:
        cap = self._scheduler.max_concurrency
        if configuration.max_parallelism <= cap:
            return []
        return [f"At most {cap} attempts run at once, not {configuration.max_parallelism}: raise ASSAY_MAX_CONCURRENCY"]

    async def _run(self, stale: CampaignRow, model: ModelEndpoint | None, bench: BenchClient) -> None:
        campaign = await self._campaigns.get(stale.owner_id, stale.campaign_id)
        configuration = campaign.configuration
        hidden = [self._home.root, *self._hosted_banks, *configuration.banks]
        context = Context(
            campaign=campaign,
            model=model,
            sandbox=SandboxPolicy(network=configuration.network, hidden=hidden),
            bench=bench,
            bench_patience=self._settings().benchmark.patience_seconds,
            home=self._home,
            attempts=AttemptStore(self._campaigns.database),
        )
        self._scheduler.run(context)


def _check_tasks(configuration: Configuration, tasks: Sequence[TaskEntry]) -> None:
    if (attempts := len(tasks) * configuration.repeats) > MAX_ATTEMPTS:
        raise InvalidInput(f"That makes {attempts:,} attempts, and a campaign holds {MAX_ATTEMPTS:,}. Split it.")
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
