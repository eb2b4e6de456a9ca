"""Which models sit on the jury. Importing this imports no model library."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import BaseModel, Field, HttpUrl, PositiveInt, TypeAdapter, ValidationError

from assay_core.errors import InvalidInput
from assay_core.models.endpoint import PROVIDERS, ModelEndpoint
from assay_core.validation import describe_errors

PANEL = "MAT_BENCH_JUDGES"
BASE_URL = "MAT_BENCH_LLM_BASE_URL"
API_KEY = "MAT_BENCH_LLM_API_KEY"


class Tuning(BaseModel, frozen=True, allow_inf_nan=False):
    """Reasoning models refuse a temperature and starve under a cap, so neither is sent unless it is set."""

    temperature: Annotated[float, Field(ge=0, le=2)] | None = Field(None, validation_alias="MAT_BENCH_LLM_TEMPERATURE")
    max_tokens: PositiveInt | None = Field(None, validation_alias="MAT_BENCH_LLM_MAX_TOKENS")
    timeout: float = Field(180, gt=0, validation_alias="MAT_BENCH_LLM_TIMEOUT")


class Judge(BaseModel, frozen=True):
    # As the operator wrote it. Votes and token counts carry it.
    name: str
    endpoint: ModelEndpoint
    tuning: Tuning = Tuning.model_validate({})


def configured_judges(flags: Sequence[str], environment: Mapping[str, str]) -> list[Judge]:
    """From the values of `--llm-judge`, else from the environment. Empty when neither names a judge."""
    variables = {name: value.strip() for name, value in environment.items() if value.strip()}
    names = _names(flags)
    if not names and (entries := _entries(variables.get(PANEL, "[]"))):
        # An entry's own key goes where the entry says, whatever base URL the environment holds.
        seats = [(entry.model, _complete(entry, {} if entry.api_key else variables)) for entry in entries]
        remedy = "give the judge an api_key, or the base_url of a server that needs none"
    else:
        names = names or _names([variables.get("MAT_BENCH_LLM_JUDGE") or variables.get("MAT_BENCH_LLM_MODEL", "")])
        one_provider = len({_provider(name) or "openai" for name in names}) == 1
        seats = [(name, _named(name, variables, one_provider=one_provider)) for name in names]
        remedy = f"for a server of your own set {BASE_URL} and, if it needs a key, {API_KEY}"
    for name, endpoint in seats:
        _check(name, endpoint, remedy)
    return [Judge(name=name, endpoint=endpoint, tuning=_tuning(variables)) for name, endpoint in seats]


def _names(values: Sequence[str]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def _provider(name: str) -> str | None:
    prefix, slash, _ = name.partition("/")
    return prefix if slash and prefix in PROVIDERS else None


class _Entry(ModelEndpoint, frozen=True, extra="forbid"):
    """A misspelt `base_url` must not send the key to the provider's own service."""


def _entries(text: str) -> list[_Entry]:
    try:
        return TypeAdapter(list[_Entry]).validate_json(text)
    except ValidationError as error:
        raise InvalidInput(
            f"{PANEL} cannot be read ({describe_errors(error.errors())}). Write a JSON list such as "
            '[{"model": "openai/NAME", "base_url": "https://HOST/v1", "api_key": "KEY"}].'
        ) from None


def _named(name: str, variables: Mapping[str, str], *, one_provider: bool) -> ModelEndpoint:
    # One key cannot belong to two providers, and must not be shown to the wrong one.
    key = variables.get(API_KEY) if one_provider or BASE_URL in variables else None
    if BASE_URL in variables or not _provider(name):
        # As in `mat-bench`: gateways take names such as `anthropic/NAME` whole.
        endpoint = ModelEndpoint(model=f"openai/{name}", base_url=variables.get(BASE_URL), api_key=key)
    else:
        endpoint = ModelEndpoint(model=name, api_key=key)
    return _complete(endpoint, variables)


def _complete(endpoint: ModelEndpoint, variables: Mapping[str, str]) -> ModelEndpoint:
    """The provider's usual variables fill the gaps, but their key never goes to a server named elsewhere."""
    provider = PROVIDERS[endpoint.provider]
    usual_key = next((variables[name] for name in provider.key_variables if name in variables), None)
    return ModelEndpoint(
        model=endpoint.model,
        base_url=endpoint.base_url or variables.get(provider.url_variable),
        api_key=endpoint.api_key or (None if endpoint.base_url else usual_key),
    )


def _check(name: str, endpoint: ModelEndpoint, remedy: str) -> None:
    if endpoint.base_url:
        try:
            HttpUrl(endpoint.base_url)
        except ValidationError:
            raise InvalidInput(f"The base URL of judge {name} is no URL. Write it as https://HOST/PATH.") from None
    elif not endpoint.api_key:
        variable = PROVIDERS[endpoint.provider].key_variables[0]
        raise InvalidInput(f"Judge {name} has no API key. Set {variable}, or {remedy}.")


def _tuning(variables: Mapping[str, str]) -> Tuning:
    try:
        return Tuning.model_validate(variables)
    except ValidationError as error:
        raise InvalidInput(f"{describe_errors(error.errors())}. Correct the variable, or unset it.") from None
