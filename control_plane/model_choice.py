"""From a model's name to the endpoint and key that it is called with."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from assay_core.errors import InvalidInput
from assay_core.models.endpoint import PROVIDERS, ModelEndpoint, split_model
from assay_core.tokens import hash_token
from assay_core.validation import some_of
from control_plane.settings import Settings

if TYPE_CHECKING:
    from control_plane.accounts import User


def endpoint_in_environment(model: str, environment: Mapping[str, str]) -> ModelEndpoint:
    """What the provider's usual variables say."""
    if (bare := ModelEndpoint(model=model)).is_local:
        return bare
    provider = PROVIDERS[split_model(model)[0]]
    keys = (environment.get(variable, "").strip() for variable in provider.key_variables)
    base_url = environment.get(provider.url_variable, "").strip().rstrip("/")
    return ModelEndpoint(model=model, base_url=base_url or None, api_key=next(filter(None, keys), None))


def known_endpoints(model: str, settings: Settings, environment: Mapping[str, str]) -> list[ModelEndpoint]:
    """Where this machine is set up to call `model`'s provider, in order of preference."""
    from_environment = endpoint_in_environment(model, environment)
    llm = settings.llm
    if from_environment.is_local or not llm.model or llm.model.partition("/")[0] != from_environment.provider:
        return [from_environment]
    stored = ModelEndpoint(model=model, base_url=llm.base_url, api_key=llm.api_key)
    return [from_environment, stored] if from_environment.base_url or not llm.base_url else [stored, from_environment]


def resolve_model(name: str, settings: Settings, environment: Mapping[str, str]) -> ModelEndpoint:
    """`name` is one of the `models` in the settings, or `provider/name`."""
    if named := settings.models.get(name):
        model, base_url, key = named.model, named.base_url, named.api_key
    elif settings.models and "/" not in name:
        raise InvalidInput(f"No model is named {name!r}. Choose {some_of(list(settings.models))}, or provider/NAME.")
    else:
        model, base_url, key = name, default_base_url(name, settings, environment), None
    key = key or stored_key(model, base_url, settings, environment)
    return ModelEndpoint(model=model, base_url=base_url, api_key=key)


def jury(settings: Settings, environment: Mapping[str, str]) -> list[ModelEndpoint]:
    try:
        return [require_key(resolve_model(name, settings, environment)) for name in settings.judges]
    except InvalidInput as error:
        raise InvalidInput(f"A judge in the setting `judges` cannot be called. {error}") from None


def default_base_url(model: str, settings: Settings, environment: Mapping[str, str]) -> str | None:
    return known_endpoints(model, settings, environment)[0].base_url


def fingerprint(api_key: str) -> str:
    return hash_token(api_key)[:12]


def stored_key(
    model: str, base_url: str | None, settings: Settings, environment: Mapping[str, str], used_before: str | None = None
) -> str | None:
    """A stored key goes only to its own endpoint, or to one that its owner sent it to before, by its fingerprint."""
    for known in known_endpoints(model, settings, environment):
        if known.api_key and (known.base_url == base_url or fingerprint(known.api_key) == used_before):
            return known.api_key
    return None


def require_key(endpoint: ModelEndpoint, *, had_one: bool = False) -> ModelEndpoint:
    """A custom endpoint may need no key."""
    if endpoint.is_local:
        raise InvalidInput(f"{endpoint.model} is served only to the agent of a campaign or a session.")
    if endpoint.api_key or (endpoint.base_url and not had_one):
        return endpoint
    variable = PROVIDERS[endpoint.provider].key_variables[0]
    if had_one:
        raise InvalidInput(f"Its key for {endpoint.model} was not stored. Set {variable}, then run `assay resume`.")
    raise InvalidInput(
        f"There is no API key for {endpoint.model}. Set {variable}, or store one with "
        f"`assay config set llm.model={endpoint.model} llm.api_key=KEY`."
    )


class ModelWish(Protocol):
    """The part of a request that names a model."""

    model_name: str | None
    base_url: str | None

    @property
    def model_fields_set(self) -> set[str]: ...


def choose_model(
    wish: ModelWish, user: "User", settings: Settings, environment: Mapping[str, str]
) -> tuple[str, str | None, str | None]:
    """The model as `provider/name`, the entry of `models` that it was chosen by, and its base URL."""
    if not (name := wish.model_name or settings.llm.model):
        raise InvalidInput(
            "No model is named. Give one, such as `--model openai/gpt-5`, or store a default with "
            "`assay config set llm.model=...`. The agents `reference` and `noop` need none."
        )
    if wish.base_url:
        user.require_admin("name a model's URL")
    if named := settings.models.get(name):
        if wish.base_url and wish.base_url != named.base_url:
            raise InvalidInput(f"{name} has its endpoint in the settings. Leave the base URL out.")
        return named.model, name, named.base_url
    if name != settings.llm.model:
        user.require_admin(f"use a model that is not in the settings ({some_of(offered_models(settings)) or 'none'})")
    # A draft may hold any name. Starting it says what is wrong.
    if (user.admin and "base_url" in wish.model_fields_set) or name.partition("/")[0] not in PROVIDERS:
        return name, None, wish.base_url
    return name, None, default_base_url(name, settings, environment)


def offered_models(settings: Settings) -> list[str]:
    """The default first."""
    return list(dict.fromkeys(filter(None, [settings.llm.model, *settings.models])))


def endpoint_of(
    model: str,
    entry: str | None,
    base_url: str | None,
    settings: Settings,
    environment: Mapping[str, str],
    used_before: str | None = None,
) -> ModelEndpoint:
    """An entry of `models` lends its key while it still names this model at this endpoint."""
    if (keyless := ModelEndpoint(model=model, base_url=base_url)).is_local:
        return keyless
    named = settings.models.get(entry or "")
    key = named.api_key if named and (named.model, named.base_url) == (model, base_url) else None
    key = key or stored_key(model, base_url, settings, environment, used_before)
    return require_key(ModelEndpoint(model=model, base_url=base_url, api_key=key), had_one=used_before is not None)
