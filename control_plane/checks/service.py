"""Runs the checks for an admin."""

import asyncio
import os
import subprocess
from collections.abc import Callable

from assay_core.database import Database
from control_plane.accounts import User
from control_plane.bench_link import BenchLink
from control_plane.campaigns.launcher import Launcher
from control_plane.checks.benchmark import check_benchmark
from control_plane.checks.models import check_model
from control_plane.checks.report import Failed, Report
from control_plane.checks.sandbox import check_sandbox_and_tools
from control_plane.disk import disk_problem
from control_plane.executors.base import Executor
from control_plane.home import Home
from control_plane.model_choice import jury, offered_models, require_key, resolve_model
from control_plane.settings import Settings

# As `stat -f` names them. SQLite's write-ahead log needs memory that its users share, which these do not give.
_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "lustre", "gpfs", "ceph", "afs", "fhgfs", "panfs", "v9fs", "fuse")


class Checks:
    def __init__(
        self,
        home: Home,
        settings: Callable[[], Settings],
        database: Database,
        link: BenchLink,
        executor: Executor,
        launcher: Launcher,
    ) -> None:
        self._home = home
        self._settings = settings
        self._database = database
        self._link = link
        self._executor = executor
        self._launcher = launcher

    async def benchmark(self, user: User) -> Report:
        user.require_admin("run checks")
        return await check_benchmark(self._link)

    async def model(self, user: User, name: str) -> Report:
        user.require_admin("run checks")
        return await check_model(name, self._settings(), os.environ, self._executor)

    async def judges(self, user: User) -> Report:
        user.require_admin("run checks")
        report = Report()
        with report.checking("benchmark server") as check:
            if not (url := self._link.configured_url):
                await self._launcher.seat_jury()
            info = await (await self._link.connect(url, signed_in=False)).info()
            if not info or not info.judges:
                raise Failed("It names no judge. " + ("Start it with --llm-judge." if url else "Choose one, and save."))
            check.detail = f"its jury is {', '.join(info.judges)}"
        for name in [] if url else self._settings().judges:
            for check in (await self.model(user, name)).checks:
                report.checks.append(check.model_copy(update={"layer": f"{name}: {check.layer}"}))
        return report

    async def wiring(self, user: User) -> Report:
        """Everything that can be checked without a model call."""
        user.require_admin("run checks")
        report = Report()
        with report.checking("settings") as check:
            settings = self._settings()
            for name in offered_models(settings):
                require_key(resolve_model(name, settings, os.environ))
            check.detail = f"models: {len(offered_models(settings))}, judges: {len(jury(settings, os.environ))}"
        await self._check_storage(report)
        benchmark, sandbox = await asyncio.gather(
            check_benchmark(self._link),
            check_sandbox_and_tools(self._home, self._settings().sandbox, self._launcher, self._executor),
        )
        return Report(checks=report.checks + benchmark.checks + sandbox.checks)

    async def _check_storage(self, report: Report) -> None:
        with report.checking("database") as check:
            found = await self._database.read(
                lambda db: db.connection().exec_driver_sql("PRAGMA quick_check(1)").scalar()
            )
            if found != "ok":
                raise Failed(f"It is damaged ({found}). Restore a backup.")
            if problem := disk_problem(self._home):
                raise Failed(problem)
            kind = subprocess.run(
                ["stat", "-f", "-c", "%T", self._home.root], capture_output=True, text=True, check=False
            )
            check.detail = f"sound, on {kind.stdout.strip() or 'an unknown file system'}"
            if kind.stdout.startswith(_NETWORK_FILE_SYSTEMS):
                check.warn(
                    f"It is on {kind.stdout.strip()}, where SQLite can lose data. Put ASSAY_HOME on a local disk."
                )
