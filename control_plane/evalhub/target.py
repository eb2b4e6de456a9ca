"""From the `model` of a job to the model or agent of its campaigns. `Campaigns.draft` checks who may name what."""

from typing import Any

from pydantic import TypeAdapter

from assay_core.errors import InvalidInput
from assay_core.models.endpoint import PROVIDERS
from assay_core.validation import some_of
from control_plane.campaigns.models import BASELINES
from control_plane.evalhub.models import ModelRef
from control_plane.settings import ModelSettings, Settings, Url

_URL: TypeAdapter[str] = TypeAdapter(Url)


def campaign_fields(model: ModelRef, settings: Settings) -> dict[str, Any]:
    if model.parameters:
        raise InvalidInput("Assay sends a model no sampling parameters. Leave model.parameters out.")
    url = _URL.validate_python(model.url) if model.url.strip() else None
    if secret := model.auth_secret or (model.auth and model.auth.secret_ref):
        return {"model_name": _holder_of(secret, model.name, url, settings)}
    if model.name in {*BASELINES, *settings.agents} and model.name not in settings.models:
        if url:
            raise InvalidInput(f"{model.name} is an agent. Leave model.url out, or write PROVIDER/{model.name}.")
        return {"agent": model.name}
    entries: list[tuple[str, ModelSettings]] = [(settings.llm.model or "", settings.llm), *settings.models.items()]
    fitting = {name: one for name, one in entries if _is_named(name, one, model.name) and url in {None, one.base_url}}
    if model.name in fitting:
        return {"model_name": model.name}
    if len({(one.model, one.base_url) for one in fitting.values()}) > 1:
        raise InvalidInput(f"Several models of the settings are {model.name}. Name one of {some_of(list(fitting))}.")
    if fitting:
        return {"model_name": next(iter(fitting))}
    if not url:
        return {"model_name": model.name}
    as_given = model.name in settings.models or any(model.name.startswith(f"{prefix}/") for prefix in PROVIDERS)
    return {"model_name": model.name if as_given else f"openai/{model.name}", "base_url": url}


def _is_named(name: str, entry: ModelSettings, wanted: str) -> bool:
    return bool(entry.model) and wanted in {name, entry.model, (entry.model or "").partition("/")[2]}


def _holder_of(secret: str, name: str, url: str | None, settings: Settings) -> str:
    if not (entry := settings.models.get(secret)):
        # What was given is not repeated, since it may be a key.
        known = some_of(list(settings.models)) or "there is none yet"
        raise InvalidInput(f"auth_secret is the name of an entry of the `models` setting ({known}), never a key.")
    if url not in {None, entry.base_url}:
        raise InvalidInput(
            f"The secret {secret} goes only to the endpoint that it was stored for. Leave model.url out."
        )
    if not _is_named(secret, entry, name):
        raise InvalidInput(f"The secret {secret} is for {entry.model}. An admin can add an entry for {name}.")
    return secret
