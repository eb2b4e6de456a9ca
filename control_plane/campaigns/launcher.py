"""Takes a campaign from draft or paused to running. Every check comes before any model call."""

from collections.abc import Callable, Mapping, Sequence

from assay_core.errors import AssayError, Conflict, InvalidInput
from assay_core.models.endpoint import ModelEndpoint
from assay_core.protocol import Run, RunRequest, SessionRequest, TaskEntry
from assay_core.validation import some_of
from control_plane.attempt.sandbox import check_sandbox
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.bench_client import BenchClient
from control_plane.bench_link import BenchLink
from control_plane.campaigns.context import Context
from control_plane.campaigns.models import MAX_ATTEMPTS, Configuration, Credentials
from control_plane.campaigns.scheduler import Scheduler
from control_plane.campaigns.states import LIVE_CAMPAIGNS, CampaignStatus
from control_plane.home import Home
from control_plane.model_choice import fingerprint, jury, named_key, require_key, stored_key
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
    ) -> None:
        self._home = home
        self._settings = settings
        self._environment = environment
        self._link = link
        self._scheduler = scheduler
        self._campaigns: CampaignStore = scheduler.campaigns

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
            run, tasks = await _freeze(campaign, bench)
            on_error = CampaignStatus.DRAFT
            judged = [task.question_id for task in tasks if task.needs_judge]
            judges = await self._require_jury(campaign, bench, url, some_of(judged)) if judged else []
            activated = await self._activate(campaign, bench, run, tasks, judges)
        except BaseException as error:
            status = on_error if isinstance(error, InvalidInput) else CampaignStatus.DRAFT
            await self._campaigns.move(campaign_id, status, error=str(error) if isinstance(error, AssayError) else None)
            raise
        if activated:
            await self._run(campaign, model, bench)

    async def resume(self, campaign: CampaignRow, credentials: Credentials) -> None:
        model = await self._check_agent(campaign, credentials)
        bench = await self._link.connect(campaign.benchmark_url)
        if campaign.judges:
            judges = await self._require_jury(campaign, bench, campaign.benchmark_url, "its questions")
            if sorted(judges) != sorted(campaign.judges):
                raise Conflict(
                    f"It was judged by {some_of(campaign.judges)} so far, and the judges now are {some_of(judges)}. "
                    "One campaign's scores need one jury: restore the earlier one, or run the campaign again."
                )
        if not await self._campaigns.move(campaign.campaign_id, CampaignStatus.ACTIVE, error=None, interrupted=False):
            raise Conflict(f"Campaign {campaign.campaign_id} is no longer paused.")
        await self._run(campaign, model, bench)

    async def _check_agent(self, campaign: CampaignRow, credentials: Credentials) -> ModelEndpoint | None:
        configuration, model = campaign.configuration, None
        if not configuration.baseline:
            name, url, known_as = campaign.model_name, configuration.base_url, campaign.key_fingerprint
            settings = self._settings()
            key = credentials.api_key or named_key(configuration.named_model, name, url, settings)
            key = key or stored_key(name, url, settings, self._environment, known_as)
            model = require_key(ModelEndpoint(model=name, base_url=url, api_key=key), had_one=known_as is not None)
            if credentials.api_key:
                await self._campaigns.note(campaign.campaign_id, key_fingerprint=fingerprint(credentials.api_key))
        if configuration.agent != "noop":
            await check_sandbox()
        return model

    async def _require_jury(
        self, campaign: CampaignRow, bench: BenchClient, url: str | None, questions: str
    ) -> list[str]:
        if url is None:
            wanted = jury(self._settings(), self._environment)
            others = [one.campaign_id for one in await self._campaigns.in_states(LIVE_CAMPAIGNS) if one.judges]
            if wanted != self._link.local.judges and others:
                raise Conflict(f"The judges were changed while campaign {others[0]} uses them. Wait until it ends.")
            await self._link.local.seat(wanted)
        judges = info.judges if (info := await bench.info()) else None
        # A baseline costs nothing, and its other criteria are worth seeing.
        if judges or campaign.configuration.baseline:
            return judges or []
        fix = (
            f"Start the benchmark server at {url} with --llm-judge PROVIDER/MODEL"
            if url
            else "Name one with `assay config set judges=PROVIDER/MODEL`"
        )
        raise InvalidInput(f"A judge must grade {questions}, and none is configured. {fix}.")

    async def _activate(
        self, campaign: CampaignRow, bench: BenchClient, first: Run, tasks: list[TaskEntry], judges: list[str]
    ) -> bool:
        configuration = campaign.configuration
        repeats = [await _repeat(bench, first) for _ in range(1, configuration.repeats)]
        return await self._campaigns.activate(
            campaign.campaign_id,
            tasks,
            configuration.repeats,
            configuration=configuration.model_copy(update={"question_ids": first.question_ids}),
            benchmark_session_id=first.session_id,
            judges=judges,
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
        hidden = [self._home.root, *self._link.local.banks, *configuration.banks]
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


async def _freeze(campaign: CampaignRow, bench: BenchClient) -> tuple[Run, list[TaskEntry]]:
    configuration = campaign.configuration
    session = SessionRequest(model_name=campaign.model_name, baseline=configuration.baseline)
    selection = RunRequest(question_ids=configuration.question_ids, bank_paths=configuration.banks)
    run = await bench.create_run(await bench.open_session(session), selection)
    tasks = await bench.tasks(run.run_id)
    _check_tasks(configuration, tasks)
    return run, tasks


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
