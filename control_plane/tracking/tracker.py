"""Sends an ended job to MLflow, from a process of its own, which can be ended when the tracker hangs."""

import asyncio
import json
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from assay_core.errors import AssayError, NotFound, Unavailable
from assay_core.extras import require
from control_plane.accounts import User
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.views import CampaignView
from control_plane.comparisons.setups import setup_of
from control_plane.evalhub.models import BenchmarkStatus, Job, State
from control_plane.export.formats import Format
from control_plane.export.service import Exports
from control_plane.settings import MlflowSettings, Settings
from control_plane.store.campaigns import CampaignStore

_SCRIPT = Path(__file__).with_name("in_mlflow.py")
_QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
_DEFAULTS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "AWS_EC2_METADATA_DISABLED": "true"}
_STATUSES = {State.COMPLETED: "FINISHED", State.CANCELLED: "KILLED"}


class Tracker:
    def __init__(
        self,
        settings: Callable[[], Settings],
        environment: Mapping[str, str],
        campaigns: Campaigns,
        store: CampaignStore,
        exports: Exports,
    ) -> None:
        self._settings = settings
        self._environment = environment
        self._campaigns = campaigns
        self._store = store
        self._exports = exports

    async def job_ended(self, owner: User, job: Job) -> str | None:
        """The experiment's URL. A failure becomes a warning on the job's campaigns."""
        mlflow = self._settings().mlflow
        if not (mlflow.tracking_uri and job.experiment):
            return None
        keys, runs = self._exports.redactor(), []
        try:
            for benchmark in job.status.benchmarks:
                with suppress(NotFound):
                    runs.append(await self._run_of(owner, job, benchmark))
            order = keys.value({"experiment": job.experiment.name or job.name, "runs": runs})
            experiment_id = await self._send(mlflow, order | {"tracking_uri": mlflow.tracking_uri})
        except (AssayError, OSError) as error:
            await self._warn(owner, job, f"Logging to MLflow failed. {keys.text(str(error))[:600]}")
            return None
        if job.experiment.artifact_location:
            await self._warn(owner, job, "`artifact_location` was not used: MLflow's experiment decides that.")
        return f"{mlflow.tracking_uri}/#/experiments/{experiment_id}" if mlflow.tracking_uri[:4] == "http" else None

    async def _run_of(self, owner: User, job: Job, benchmark: BenchmarkStatus) -> dict[str, Any]:
        campaign, report = await self._campaigns.get(owner, benchmark.campaign_id), None
        if campaign.result_summary.attempts:
            export = await self._exports.export(owner, campaign.campaign_id, Format.HTML)
            report = (await asyncio.to_thread(b"".join, export.content)).decode()
        results = job.results.benchmarks if job.results else []
        tags = {tag.key: tag.value for tag in (job.experiment.tags if job.experiment else [])}
        ours = {"job_id": job.resource.id, "campaign_id": campaign.campaign_id, "owner": owner.user_id}
        return {
            "name": campaign.label or job.name,
            "status": _STATUSES.get(benchmark.status, "FAILED"),
            "start_time": round((campaign.started_at or campaign.created_at) * 1000),
            "end_time": round((campaign.finished_at or campaign.updated_at) * 1000),
            "tags": tags | {f"assay.{name}": value for name, value in ours.items()},
            "parameters": {"benchmark": benchmark.id, "provider": benchmark.provider_id} | _parameters(campaign),
            "metrics": next((one.metrics for one in results if one.benchmark_index == benchmark.benchmark_index), {}),
            "report": report,
        }

    async def _send(self, mlflow: MlflowSettings, order: dict[str, Any]) -> str:
        if not mlflow.python:
            require("mlflow", "mlflow")
        process = await asyncio.create_subprocess_exec(
            *(mlflow.python or sys.executable, "-I", _SCRIPT, str(mlflow.timeout_seconds)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env={**_DEFAULTS, **self._environment, **_QUIET},
        )
        try:
            said, _ = await process.communicate(json.dumps(order).encode())
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        if process.returncode == -signal.SIGALRM:
            raise Unavailable(f"{mlflow.tracking_uri} took more than {mlflow.timeout_seconds} s.")
        try:
            reply = json.loads(said.splitlines()[-1])
        except (IndexError, ValueError):
            raise Unavailable(f"Its process ended with code {process.returncode}.") from None
        if "error" in reply:
            raise Unavailable(reply["error"])
        return str(reply["experiment_id"])

    async def _warn(self, owner: User, job: Job, warning: str) -> None:
        for benchmark in job.status.benchmarks:
            with suppress(NotFound):
                row = await self._store.get(owner.user_id, benchmark.campaign_id)
                await self._store.note(row.campaign_id, warnings=[warning, *row.warnings])


def _parameters(campaign: CampaignView) -> dict[str, str]:
    setup = {name: value for name, value in setup_of(campaign).items() if value not in (None, [])}
    if campaign.configuration.public:
        # Inspect's task has limits of its own.
        del setup["max_turns"], setup["timeout_seconds"]
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in setup.items()}
