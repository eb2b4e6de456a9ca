"""From a model's name to the endpoint and key that it is called with."""

from collections.abc import Mapping

from assay_core.errors import InvalidInput
from assay_core.models.endpoint import PROVIDERS, ModelEndpoint, split_model
from assay_core.tokens import hash_token
from assay_core.validation import some_of
from control_plane.settings import Settings


def endpoint_in_environment(model: str, environment: Mapping[str, str]) -> ModelEndpoint:
    """What the provider's usual variables say."""
    provider = PROVIDERS[split_model(model)[0]]
    keys = (environment.get(variable, "").strip() for variable in provider.key_variables)
    base_url = environment.get(provider.url_variable, "").strip().rstrip("/")
    return ModelEndpoint(model=model, base_url=base_url or None, api_key=next(filter(None, keys), None))


def known_endpoints(model: str, settings: Settings, environment: Mapping[str, str]) -> list[ModelEndpoint]:
    """Where this machine is set up to call `model`'s provider, in order of preference."""
    from_environment = endpoint_in_environment(model, environment)
    llm = settings.llm
    if not llm.model or llm.model.partition("/")[0] != from_environment.provider:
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


def named_key(entry: str | None, model: str, base_url: str | None, settings: Settings) -> str | None:
    """The key of an entry of `models`, while that still names this model at this endpoint."""
    named = settings.models.get(entry or "")
    return named.api_key if named and (named.model, named.base_url) == (model, base_url) else None


def require_key(endpoint: ModelEndpoint, *, had_one: bool = False) -> ModelEndpoint:
    """A custom endpoint may need no key."""
    if endpoint.api_key or (endpoint.base_url and not had_one):
        return endpoint
    variable = PROVIDERS[endpoint.provider].key_variables[0]
    if had_one:
        raise InvalidInput(f"Its key for {endpoint.model} was not stored. Set {variable}, then run `assay resume`.")
    raise InvalidInput(
        f"There is no API key for {endpoint.model}. Set {variable}, or store one with "
        f"`assay config set llm.model={endpoint.model} llm.api_key=KEY`."
    )
