"""Builds the control plane's services, and shuts them down in order."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from assay_core.database import Database
from control_plane.accounts import Accounts
from control_plane.bench_link import BenchLink
from control_plane.campaigns.launcher import Launcher
from control_plane.campaigns.recovery import settle_stranded
from control_plane.campaigns.scheduler import Scheduler
from control_plane.campaigns.service import Campaigns
from control_plane.executors.base import Executor
from control_plane.home import Home
from control_plane.local_bench import LocalBench
from control_plane.settings import Settings
from control_plane.store.campaigns import CampaignStore
from control_plane.store.tables import MIGRATIONS, Table
from control_plane.store.tokens import TokenStore


@dataclass(frozen=True)
class Services:
    home: Home
    settings: Callable[[], Settings]
    accounts: Accounts
    link: BenchLink
    scheduler: Scheduler
    launcher: Launcher
    campaigns: Campaigns
    # Set when the server begins to stop, so that event streams end instead of holding it up.
    stopping: asyncio.Event = field(default_factory=asyncio.Event)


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
        scheduler = Scheduler(CampaignStore(database), executor, settings().max_concurrency)
        stack.push_async_callback(scheduler.close)
        await settle_stranded(scheduler.campaigns)
        launcher = Launcher(home, settings, os.environ, link, scheduler)
        yield Services(
            home=home,
            settings=settings,
            accounts=Accounts(TokenStore(database)),
            link=link,
            scheduler=scheduler,
            launcher=launcher,
            campaigns=Campaigns(home, settings, os.environ, launcher, scheduler),
        )
