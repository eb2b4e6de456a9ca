"""Lists public benchmarks, and decides who may run which."""

import asyncio
import difflib
import json
import shutil
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from uuid import uuid4

from pydantic import ConfigDict, Field

from assay_core.errors import InvalidInput, NotFound
from assay_core.models.endpoint import ModelEndpoint
from control_plane.accounts import User
from control_plane.campaigns.launcher import Launcher
from control_plane.campaigns.models import Configuration, Credentials, Dollars, ExperimentName, Label
from control_plane.campaigns.scheduler import Scheduler
from control_plane.campaigns.states import CampaignStatus
from control_plane.campaigns.views import CampaignView
from control_plane.home import Home
from control_plane.model_choice import choose_model, endpoint_of, fingerprint
from control_plane.public.catalog import benchmarks_in, search
from control_plane.public.models import PublicBenchmark, PublicTask
from control_plane.public.process import model_options, start_inspect
from control_plane.public.running import LOG, METRICS, RunningTask
from control_plane.settings import Settings, Url
from control_plane.store.tables import CampaignRow


class PublicRequest(PublicTask, Credentials):
    model_config = ConfigDict(extra="forbid")

    model_name: Label | None = None
    base_url: Url | None = None
    label: Label | None = None
    experiment: ExperimentName | None = None
    # By default, the server's cap.
    max_parallelism: int | None = Field(default=None, ge=1, le=10_000)
    max_cost_usd: Dollars | None = None
    # Allows Inspect's `local` sandbox, which runs the model's commands on the server itself.
    unconfined: bool = False


class PublicBenchmarks:
    def __init__(
        self,
        home: Home,
        settings: Callable[[], Settings],
        environment: Mapping[str, str],
        launcher: Launcher,
        scheduler: Scheduler,
    ) -> None:
        self._home = home
        self._settings = settings
        self._environment = environment
        self._launcher = launcher
        self._scheduler = scheduler
        self._store = scheduler.campaigns

    @property
    def _python(self) -> Path:
        return self._settings().inspect.python or Path(sys.executable)

    async def search(self, words: str = "", *, offline: bool = False) -> list[PublicBenchmark]:
        listed = await asyncio.to_thread(benchmarks_in, self._python, ours=not self._settings().inspect.python)
        return search(listed, words, offline=offline)

    async def get(self, task: str) -> PublicBenchmark:
        listed = {one.task: one for one in await self.search()}
        if task not in listed:
            close = difflib.get_close_matches(task, listed, n=1)
            hint = f"Did you mean {close[0]}?" if close else "`assay public list` shows them."
            raise NotFound(f"There is no public benchmark {task!r}. {hint}")
        return listed[task]

    def may_run(self, user: User, task: str) -> bool:
        return user.admin or task in self._settings().inspect.open_tasks

    async def draft(self, user: User, request: PublicRequest) -> CampaignRow:
        """The campaign, not yet stored. Nothing is called."""
        benchmark = await self.get(request.task)
        if not self.may_run(user, request.task):
            user.require_admin("run a public benchmark that is not in the setting `inspect.open_tasks`")
        if request.arguments:
            user.require_admin("give a task arguments, which may name files, URLs and models")
        if request.unconfined:
            user.require_admin("run a model's commands without a sandbox")
        # With some arguments, a task does without.
        if "Docker" in benchmark.needs and not request.arguments and not shutil.which("docker"):
            raise InvalidInput(f"{request.task} needs Docker, which the server lacks.")
        name, entry, url = choose_model(request, user, self._settings(), self._environment)
        cap = self._scheduler.max_concurrency
        return CampaignRow(
            campaign_id=uuid4().hex,
            owner_id=user.user_id,
            model_name=name,
            label=request.label or request.task,
            experiment=request.experiment,
            key_fingerprint=fingerprint(request.api_key) if request.api_key else None,
            configuration=Configuration(
                agent="inspect",
                public=PublicTask.model_validate(request.model_dump(include=set(PublicTask.model_fields))),
                named_model=entry,
                base_url=url,
                max_parallelism=min(request.max_parallelism or cap, cap),
                max_cost_usd=request.max_cost_usd,
                unconfined=request.unconfined,
                network=True,
            ),
        )

    async def launch(self, user: User, request: PublicRequest) -> CampaignView:
        """Returns once the model has answered. The campaign is `starting` until Inspect has loaded the task's data."""
        campaign = await self.draft(user, request)
        model = await self._checked_model(campaign, request.api_key)

        async def begin() -> None:
            await self._store.add(campaign)
            await self._run(campaign, model)

        # Shielded: a client that hangs up must not leave the campaign half started.
        await asyncio.shield(begin())
        return CampaignView.of(await self._store.get(user.user_id, campaign.campaign_id), campaign.summary)

    async def start(self, user: User, campaign_id: str) -> None:
        """A draft that a job has stored."""
        campaign = await self._store.get(user.user_id, campaign_id, to_change=True)
        await asyncio.shield(self._run(campaign, await self._checked_model(campaign, None)))

    async def _checked_model(self, campaign: CampaignRow, key: str | None) -> ModelEndpoint:
        name, configuration = campaign.model_name, campaign.configuration
        entry, url = configuration.named_model, configuration.base_url
        model = await self._launcher.served(
            ModelEndpoint(model=name, base_url=url, api_key=key)
            if key
            else endpoint_of(name, entry, url, self._settings(), self._environment)
        )
        await self._launcher.check_spending(configuration, model, None, call_model=True)
        return model

    async def _run(self, campaign: CampaignRow, model: ModelEndpoint) -> None:
        configuration, wanted = campaign.configuration, campaign.configuration.public
        assert wanted, "only `draft` makes the campaigns that come here"
        benchmark = await self.get(wanted.task)
        options = model_options(model) | {
            "task_args": wanted.arguments,
            "limit": wanted.limit,
            "epochs": wanted.repeats,
            "max_samples": configuration.max_parallelism,
            "max_connections": configuration.max_parallelism,
        }
        job = {"task": wanted.task, "options": options, "unconfined": configuration.unconfined}
        start = partial(start_inspect, self._python, job, model, self._environment)
        if await self._store.move(campaign.campaign_id, CampaignStatus.STARTING):
            running = RunningTask(self._home, self._scheduler, self._launcher, campaign, benchmark, model, start)
            self._scheduler.adopt(campaign.campaign_id, running)

    async def log(self, user: User, campaign_id: str) -> Path:
        campaign = await self._store.get(user.user_id, campaign_id)
        if not (path := self._home.evaluations / campaign.campaign_id / LOG).is_file():
            raise NotFound(f"Campaign {campaign.campaign_id} has no log of Inspect's. One is kept when a task ends.")
        return path

    def metrics(self, campaign: CampaignView) -> dict[str, float]:
        """Inspect's own figures, once the task has ended."""
        path = self._home.evaluations / campaign.campaign_id / METRICS
        return json.loads(path.read_bytes()) if path.is_file() and not campaign.origin else {}
