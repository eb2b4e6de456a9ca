"""Settings, and checks of them."""

from typing import Annotated

from fastapi import APIRouter, Body

from control_plane.api.dependencies import Assay, SignedIn
from control_plane.checks.report import Report
from control_plane.setup import BenchmarkChange, ModelChange, NewModel, SettingsView

router = APIRouter(tags=["settings"])


@router.get("/models")
async def models(assay: Assay) -> dict[str, list[str]]:
    """What anyone may give as `model_name`."""
    return {"models": assay.setup.offered_models()}


@router.get("/settings")
async def settings(assay: Assay, user: SignedIn) -> SettingsView:
    return assay.setup.view(user)


@router.put("/settings/benchmark")
async def set_benchmark(assay: Assay, user: SignedIn, change: BenchmarkChange) -> SettingsView:
    return assay.setup.set_benchmark(user, change)


@router.put("/settings/default-model")
async def set_default_model(assay: Assay, user: SignedIn, change: ModelChange) -> SettingsView:
    return assay.setup.set_default_model(user, change)


@router.post("/settings/models")
async def set_model(assay: Assay, user: SignedIn, change: NewModel) -> SettingsView:
    """Adds a named model, or changes the one of that name."""
    return assay.setup.set_model(user, change)


@router.delete("/settings/models/{name}")
async def remove_model(assay: Assay, user: SignedIn, name: str) -> SettingsView:
    return assay.setup.remove_model(user, name)


@router.put("/settings/judges")
async def set_judges(assay: Assay, user: SignedIn, judges: Annotated[list[str], Body(embed=True)]) -> SettingsView:
    return assay.setup.set_judges(user, judges)


@router.post("/checks/wiring")
async def check_wiring(assay: Assay, user: SignedIn) -> Report:
    """What `assay doctor` prints. No model is called."""
    return await assay.checks.wiring(user)


@router.post("/checks/benchmark")
async def check_benchmark(assay: Assay, user: SignedIn) -> Report:
    return await assay.checks.benchmark(user)


@router.post("/checks/model")
async def check_model(assay: Assay, user: SignedIn, name: str) -> Report:
    """Makes one tiny call."""
    return await assay.checks.model(user, name)


@router.post("/checks/judges")
async def check_judges(assay: Assay, user: SignedIn) -> Report:
    """Makes one tiny call to each judge of the local benchmark server."""
    return await assay.checks.judges(user)
