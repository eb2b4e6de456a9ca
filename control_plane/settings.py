"""Typed settings: `config.yaml`, overridden by the environment."""

import difflib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, HttpUrl, ValidationError

from assay_core.bounded_yaml import YamlError, load_yaml
from assay_core.errors import InvalidInput
from assay_core.models.endpoint import split_model
from assay_core.process import usable_cores
from assay_core.validation import describe_error
from control_plane.attempt.agents.choice import is_agent_name, parse_agent
from control_plane.attempt.sandbox.policy import Backend, HostPath, Limits

# Where two variables set one key, the later wins.
ENVIRONMENT = {
    "MAT_BENCH_SERVER_URL": "benchmark.server_url",
    "MAT_BENCH_TOKEN": "benchmark.token",
    "MATCREATOR_EVALUATION_MAX_CONCURRENCY": "max_concurrency",
    "ASSAY_MAX_CONCURRENCY": "max_concurrency",
    "ASSAY_WORKERS": "workers",
    "ASSAY_EXECUTOR": "executor",
    "ASSAY_RAY_ADDRESS": "ray_address",
    "ASSAY_SANDBOX": "sandbox.backend",
    "MAT_BENCH_QUESTION_BANK_ROOT": "benchmark.question_bank_root",
    "MKB_EXTRACTION_MODEL": "session_question_generator.model",
    "MKB_LLM_API_KEY": "session_question_generator.api_key",
    "MKB_LLM_API_BASE": "session_question_generator.base_url",
    "LLM_MODEL": "llm.model",
    "LLM_API_KEY": "llm.api_key",
    "LLM_BASE_URL": "llm.base_url",
}


def _http_url(text: str) -> str:
    try:
        url = HttpUrl(text.strip())
    except ValidationError:
        raise ValueError(f"{text!r} is not a URL. Write it in full, such as http://localhost:8080/path") from None
    if url.username or url.password or url.query or url.fragment:
        raise ValueError("a base URL is stored and shown, so it takes no password, query or fragment")
    return str(url).rstrip("/")


def _tracking_uri(text: str) -> str:
    return text if text.startswith("file:///") else _http_url(text)


def _header_value(text: str) -> str:
    if not (text.isascii() and text.strip().isprintable()):
        raise ValueError("holds a character that cannot be sent in a header. Copy it again")
    return text.strip()


def _callable_model(model: str) -> str:
    try:
        split_model(model.strip())
    except InvalidInput as error:
        raise ValueError(str(error).rstrip(".")) from None
    return model.strip()


def _model_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,60}", name):
        raise ValueError("a model's name takes letters, digits, `_` and `-`, 60 at most")
    return name


def _agent_name(name: str) -> str:
    if not is_agent_name(name):
        raise ValueError("an agent's name takes letters, digits, `_` and `-`, 60 at most, and is not a built-in one's")
    return name


def _runnable_agent(agent: str) -> str:
    parse_agent(agent)
    return agent


def _host_and_port(address: str) -> str:
    if not (found := re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})", address)) or int(found[1]) > 65535:
        raise ValueError(f"{address!r} is not the HOST:PORT of a Ray head, such as 10.0.0.5:6379")
    return address


def _without_empty(models: Any) -> Any:
    return {name: model for name, model in models.items() if model} if isinstance(models, dict) else models


def _comma_separated(names: Any) -> Any:
    return [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else names


Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]
ModelName = Annotated[str, AfterValidator(_model_name)]
Url = Annotated[str, AfterValidator(_http_url)]
Secret = Annotated[str, AfterValidator(_header_value)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, frozen=True)


class BenchmarkSettings(Section):
    server_url: Url | None = None
    token: Secret | None = Field(default=None, repr=False)
    question_bank_root: HostPath | None = None
    patience_seconds: float = Field(default=120, ge=0)
    grading_seconds: float = Field(default=3600, gt=0, allow_inf_nan=False)


class ModelSettings(Section):
    model: str | None = None
    base_url: Url | None = None
    api_key: Secret | None = Field(default=None, repr=False)


class NamedModel(ModelSettings):
    model: Annotated[str, AfterValidator(_callable_model)]


class GeneratorSettings(ModelSettings):
    """The model is for `mkb_projection` alone."""

    plugin: Literal["builtin_llm", "mkb_projection"] = "builtin_llm"
    template_path: HostPath | None = None


class NamedAgent(Section):
    agent: Annotated[str, AfterValidator(_runnable_agent)]
    folder: HostPath | None = None
    python: HostPath | None = None


class Price(Section):
    """US dollars per million tokens. Cached tokens cost as much as other input unless they have a price."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None


class SandboxSettings(Section):
    backend: Backend | Literal["auto"] = "auto"
    limits: Limits = Limits()
    mounts: Annotated[list[HostPath], BeforeValidator(_comma_separated)] = []
    path: Annotated[list[HostPath], BeforeValidator(_comma_separated)] = []


class InspectSettings(Section):
    python: HostPath | None = None
    open_tasks: Annotated[list[str], BeforeValidator(_comma_separated)] = []


class MlflowSettings(Section):
    tracking_uri: Annotated[str, AfterValidator(_tracking_uri)] | None = None
    python: HostPath | None = None
    timeout_seconds: int = Field(default=120, ge=1, le=86_400)


class Settings(Section):
    benchmark: BenchmarkSettings = BenchmarkSettings()
    llm: ModelSettings = ModelSettings()
    models: Annotated[dict[ModelName, NamedModel], BeforeValidator(_without_empty)] = {}
    agents: Annotated[
        dict[Annotated[str, AfterValidator(_agent_name)], NamedAgent], BeforeValidator(_without_empty)
    ] = {}
    session_question_generator: GeneratorSettings = GeneratorSettings()
    judges: Annotated[list[str], BeforeValidator(_comma_separated)] = []
    prices: Annotated[dict[str, Price], BeforeValidator(_without_empty)] = {}
    sandbox: SandboxSettings = SandboxSettings()
    inspect: InspectSettings = InspectSettings()
    mlflow: MlflowSettings = MlflowSettings()
    allowed_hosts: Annotated[list[str], BeforeValidator(_comma_separated)] = []
    max_concurrency: int = Field(default=4, ge=1)
    local_max_tokens: int = Field(default=8192, ge=1)
    workers: int | None = Field(default=None, ge=1)
    executor: Literal["local", "ray"] = "local"
    ray_address: Annotated[str, AfterValidator(_host_and_port)] = "127.0.0.1:6379"

    @property
    def generator_model(self) -> str | None:
        return self.session_question_generator.model or self.llm.model

    @property
    def generator_url(self) -> str | None:
        """With no model or URL of its own, the generator calls `llm`'s model where that is served."""
        own = self.session_question_generator
        return own.base_url or (None if own.model else self.llm.base_url)

    @property
    def worker_count(self) -> int:
        return self.workers or min(usable_cores(), 8)


def load_settings(path: Path, environment: Mapping[str, str]) -> Settings:
    stored = validate_settings(read_config(path), str(path))
    settings = stored
    for variable, key in ENVIRONMENT.items():
        if value := environment.get(variable, "").strip():
            settings = validate_settings(assign(settings.model_dump(), key, value), variable)
    # A stored secret belongs to the stored endpoint, and does not follow a variable that names another.
    merged = settings.model_dump()
    if settings.benchmark.server_url != stored.benchmark.server_url and stored.benchmark.server_url:
        assign(merged, "benchmark.token", environment.get("MAT_BENCH_TOKEN") or None)
    if settings.llm.base_url != stored.llm.base_url or _other_provider(stored.llm.model, settings.llm.model):
        assign(merged, "llm.api_key", environment.get("LLM_API_KEY") or None)
    if settings.generator_url != stored.generator_url or _other_provider(
        stored.generator_model, settings.generator_model
    ):
        assign(merged, "session_question_generator.api_key", environment.get("MKB_LLM_API_KEY") or None)
    return Settings.model_validate(merged)


def _other_provider(stored: str | None, model: str | None) -> bool:
    return bool(stored and model and stored.partition("/")[0] != model.partition("/")[0])


def read_config(path: Path) -> dict[str, Any]:
    try:
        document = load_yaml(path.read_bytes()) if path.exists() else None
    except YamlError as error:
        raise InvalidInput(f"{path}{f', line {error.line}' if error.line else ''}: {error}.") from None
    if not isinstance(document, dict | None):
        raise InvalidInput(f"{path} must hold `key: value` lines, like config.example.yaml.")
    # A section whose every line is commented out reads as null.
    return dict(_without_nulls(document or {}))


def _without_nulls(section: Any) -> Any:
    if not isinstance(section, dict):
        return section
    return {key: _without_nulls(value) for key, value in section.items() if value is not None}


def validate_settings(values: Mapping[str, Any], source: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    if error["type"] != "extra_forbidden":
        raise InvalidInput(f"{source}: {describe_error(error)}.")
    key = ".".join(map(str, error["loc"]))
    close = difflib.get_close_matches(key.lower(), list(setting_keys()), n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The settings are {', '.join(setting_keys())}."
    raise InvalidInput(f"{source}: there is no setting {key}. {hint}")


def setting_keys(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from setting_keys(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name


def key_path(key: str) -> list[str]:
    """A model's name may hold dots, as in `prices.openai/gpt-4.1.input`."""
    if found := re.fullmatch(rf"(prices)\.(.+?)(?:\.({'|'.join(Price.model_fields)}))?", key):
        return list(filter(None, found.groups()))
    return key.split(".")


def assign(values: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """Sets a dotted key in place. None removes it."""
    *parents, name = key_path(key)
    section = values
    for parent in parents:
        if not isinstance(section.get(parent), dict):
            section[parent] = {}
        section = section[parent]
    if value is None:
        section.pop(name, None)
    else:
        section[name] = value
    return values
