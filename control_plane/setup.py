"""The settings that an admin sees and changes in the browser. A secret can be written, and never read."""

import os
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from assay_core.errors import InvalidInput, NotFound
from control_plane.accounts import User
from control_plane.attempt.agents.choice import parse_agent
from control_plane.config_file import change_settings
from control_plane.home import Home
from control_plane.model_choice import offered_models
from control_plane.settings import ENVIRONMENT, ModelName, ModelSettings, Settings


class ModelView(BaseModel):
    model: str | None
    base_url: str | None
    has_key: bool

    @classmethod
    def of(cls, settings: ModelSettings) -> "ModelView":
        return cls(model=settings.model, base_url=settings.base_url, has_key=bool(settings.api_key))


class SettingsView(BaseModel):
    benchmark_url: str | None
    has_benchmark_token: bool
    default_model: ModelView
    models: dict[str, ModelView]
    judges: list[str]
    # By setting, the variable that overrides it.
    overridden: dict[str, str]


class ModelChange(BaseModel):
    """A key that is left out stays, unless the endpoint changes. An empty one is removed."""

    model: str
    base_url: str = ""
    api_key: str | None = None


class NewModel(ModelChange):
    name: ModelName


class BenchmarkChange(BaseModel):
    server_url: str = ""
    token: str | None = None


class Setup:
    def __init__(self, home: Home, settings: Callable[[], Settings]) -> None:
        self._home = home
        self._settings = settings

    def offered_agents(self) -> dict[str, str]:
        """The kind of each named agent."""
        return {name: parse_agent(named.agent).kind for name, named in self._settings().agents.items()}

    def offered_models(self) -> list[str]:
        return offered_models(self._settings())

    def view(self, user: User) -> SettingsView:
        user.require_admin("see the settings")
        settings = self._settings()
        return SettingsView(
            benchmark_url=settings.benchmark.server_url,
            has_benchmark_token=bool(settings.benchmark.token),
            default_model=ModelView.of(settings.llm),
            models={name: ModelView.of(model) for name, model in settings.models.items()},
            judges=settings.judges,
            overridden={key: variable for variable, key in ENVIRONMENT.items() if os.environ.get(variable)},
        )

    def set_benchmark(self, user: User, change: BenchmarkChange) -> SettingsView:
        return self._change(user, _under("benchmark", change))

    def set_default_model(self, user: User, change: ModelChange) -> SettingsView:
        return self._change(user, _under("llm", change))

    def set_model(self, user: User, change: NewModel) -> SettingsView:
        return self._change(user, _under(f"models.{change.name}", change))

    def remove_model(self, user: User, name: str) -> SettingsView:
        if name not in (view := self.view(user)).models:
            raise NotFound(f"No model is named {name!r}.")
        if name in view.judges:
            raise InvalidInput(f"{name} is a judge. Take it off the jury first.")
        return self._change(user, {f"models.{name}": None})

    def set_judges(self, user: User, judges: list[str]) -> SettingsView:
        if unknown := [name for name in judges if "/" not in name and name not in self.view(user).models]:
            raise InvalidInput(f"No model is named {unknown[0]!r}. Add it first, or write provider/NAME.")
        return self._change(user, {"judges": judges})

    def _change(self, user: User, changes: dict[str, Any]) -> SettingsView:
        user.require_admin("change the settings")
        change_settings(self._home, changes)
        return self.view(user)


def _under(section: str, change: BaseModel) -> dict[str, Any]:
    return {f"{section}.{key}": value.strip() for key, value in change if key != "name" and value is not None}
