"""Whether a model can be called. Each check is one tiny call, which is paid for."""

from collections.abc import Mapping

from assay_core.extras import require
from assay_core.models.faults import NO_REPLY, SILENT
from control_plane.attempt.spec import Ending
from control_plane.checks.report import Failed, Report
from control_plane.executors.base import Executor
from control_plane.model_check import call_once
from control_plane.model_choice import require_key, resolve_model
from control_plane.prices import Prices
from control_plane.settings import Settings


async def check_model(name: str, settings: Settings, environment: Mapping[str, str], executor: Executor) -> Report:
    report = Report()
    with report.checking("settings") as check:
        if (endpoint := resolve_model(name, settings, environment)).is_local:
            require("transformers", "local")
            check.warn(f"{endpoint.model} is not tried here: it is downloaded and started with its first campaign.")
            return report
        require_key(endpoint)
        check.detail = f"{endpoint.model}, {'with' if endpoint.api_key else 'without'} a key"
    if not report.ok:
        return report
    outcome = await call_once(executor, endpoint)
    with report.checking("connection") as check:
        unanswered = any(words in (outcome.error or "") for words in (NO_REPLY, SILENT))
        if unanswered or outcome.ending in {Ending.TIMED_OUT, Ending.WORKER_LOST}:
            raise Failed(f"{outcome.error} Check the base URL, and that the server runs.")
        check.detail = endpoint.base_url or "the provider's own service"
    if report.ok:
        with report.checking("key and model") as check:
            if outcome.error:
                raise Failed(outcome.error)
            check.detail = f"replied in {outcome.active_ms / 1000:.1f} s"
    if report.ok and not Prices(settings.prices).knows(endpoint.model, endpoint.base_url):
        with report.checking("price") as check:
            check.warn(f"unknown, so its cost will be too. Add prices.{endpoint.model} to the settings.")
    return report
