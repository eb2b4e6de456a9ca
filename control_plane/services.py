"""Builds the control plane's services, and shuts them down in order."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from assay_core.database import Database
from control_plane.accounts import Accounts
from control_plane.authoring.completions import Completions
from control_plane.authoring.drafts import Drafts
from control_plane.authoring.examiner import Examiner
from control_plane.authoring.generation import Generating
from control_plane.authoring.publishing import Publisher
from control_plane.authoring.templates import Templates
from control_plane.bench_link import BenchLink
from control_plane.campaigns.launcher import Launcher
from control_plane.campaigns.recovery import settle_stranded
from control_plane.campaigns.scheduler import Scheduler
from control_plane.campaigns.service import Campaigns
from control_plane.catalog import Catalog
from control_plane.checks.service import Checks
from control_plane.comparisons.forecast import Forecasts
from control_plane.comparisons.service import Comparisons
from control_plane.datasets.service import Datasets
from control_plane.documents.service import Documents
from control_plane.evalhub.banks import BankProvider
from control_plane.evalhub.jobs import Jobs
from control_plane.evalhub.provider import Provider
from control_plane.executors.base import Executor
from control_plane.experiments.service import Experiments
from control_plane.export.service import Exports
from control_plane.home import Home
from control_plane.known_secrets import known_secrets
from control_plane.local_bench import LocalBench
from control_plane.local_models import LocalModels
from control_plane.optimizing.service import Optimizations
from control_plane.public.provider import PublicProvider
from control_plane.public.service import PublicBenchmarks
from control_plane.question_sets import QuestionSets
from control_plane.records.structures import Structures
from control_plane.regrading.service import Regrades
from control_plane.sessions import Sessions
from control_plane.settings import Settings
from control_plane.setup import Setup
from control_plane.store.accounts import AccountStore
from control_plane.store.campaigns import CampaignStore
from control_plane.store.drafts import DraftStore, TemplateStore, UserBankStore
from control_plane.store.errands import ErrandStore
from control_plane.store.jobs import JobStore
from control_plane.store.question_sets import QuestionSetStore
from control_plane.store.results import ResultStore
from control_plane.store.sessions import SessionStore
from control_plane.store.tables import MIGRATIONS, Table
from control_plane.tracking.tracker import Tracker


@dataclass(frozen=True)
class Services:
    home: Home
    settings: Callable[[], Settings]
    accounts: Accounts
    link: BenchLink
    scheduler: Scheduler
    launcher: Launcher
    campaigns: Campaigns
    comparisons: Comparisons
    forecasts: Forecasts
    experiments: Experiments
    exports: Exports
    regrades: Regrades
    catalog: Catalog
    completions: Completions
    drafts: Drafts
    documents: Documents
    optimizations: Optimizations
    templates: Templates
    generating: Generating
    datasets: Datasets
    question_sets: QuestionSets
    jobs: Jobs
    public: PublicBenchmarks
    sessions: Sessions
    structures: Structures
    setup: Setup
    checks: Checks
    # Set when the server begins to stop, so that event streams end instead of holding it up.
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    # Held by the event stream whose turn it is to draw its page.
    drawing: asyncio.Lock = field(default_factory=asyncio.Lock)


@asynccontextmanager
async def open_services(
    home: Home, settings: Callable[[], Settings], local_bench: LocalBench, executor: Executor
) -> AsyncIterator[Services]:
    """The caller holds the home's lock."""
    async with AsyncExitStack() as stack:
        database = Database(home.database, Table.metadata, MIGRATIONS)
        stack.callback(database.close)
        link = BenchLink(home, settings, local_bench)
        stack.push_async_callback(link.close)
        local_models = LocalModels(home.logs)
        stack.push_async_callback(local_models.close)
        scheduler = Scheduler(CampaignStore(database), executor, settings().max_concurrency)
        stack.push_async_callback(scheduler.close)
        await settle_stranded(home, scheduler.campaigns)
        launcher = Launcher(home, settings, os.environ, link, scheduler, local_models)
        accounts = Accounts(AccountStore(database))
        await accounts.open()
        sessions = Sessions(home, settings, os.environ, SessionStore(database), executor, launcher)
        stack.push_async_callback(sessions.close)
        structures = Structures()
        stack.push_async_callback(structures.close)
        campaigns = Campaigns(home, settings, os.environ, launcher, scheduler)
        comparisons = Comparisons(campaigns, ResultStore(database))
        secrets = partial(known_secrets, home, settings, os.environ, campaigns.keys_in_memory)
        completions = Completions(settings, os.environ, secrets, executor, launcher)
        publisher = Publisher(settings, link, UserBankStore(database))
        drafts = Drafts(home, DraftStore(database), Examiner(link, launcher), publisher)
        question_sets = QuestionSets(QuestionSetStore(database))
        exports = Exports(home, secrets, database, campaigns)
        public = PublicBenchmarks(home, settings, os.environ, launcher, scheduler)
        tracker = Tracker(settings, os.environ, campaigns, scheduler.campaigns, exports)
        providers: list[Provider] = [BankProvider(link, campaigns, question_sets), PublicProvider(public)]
        jobs = Jobs(settings, JobStore(database), accounts, campaigns, providers, [tracker.job_ended])
        stack.push_async_callback(jobs.close)
        templates = Templates(settings, TemplateStore(database), drafts.examiner)
        documents = Documents(settings, ErrandStore(database), completions, drafts)
        stack.push_async_callback(documents.errands.close)
        optimizations = Optimizations(ErrandStore(database), campaigns, comparisons, completions, launcher, link)
        stack.push_async_callback(optimizations.errands.close)
        yield Services(
            home=home,
            settings=settings,
            accounts=accounts,
            link=link,
            scheduler=scheduler,
            launcher=launcher,
            campaigns=campaigns,
            comparisons=comparisons,
            experiments=Experiments(settings, campaigns, comparisons),
            exports=exports,
            public=public,
            regrades=Regrades(home, settings, link, launcher, scheduler),
            forecasts=Forecasts(campaigns, ResultStore(database), link, scheduler.max_concurrency),
            catalog=Catalog(link),
            completions=completions,
            drafts=drafts,
            documents=documents,
            optimizations=optimizations,
            templates=templates,
            generating=Generating(settings, os.environ, completions, drafts, templates, sessions, campaigns),
            datasets=Datasets(home, publisher, campaigns),
            question_sets=question_sets,
            jobs=jobs,
            sessions=sessions,
            structures=structures,
            setup=Setup(home, settings),
            checks=Checks(home, settings, database, link, executor, launcher),
        )
