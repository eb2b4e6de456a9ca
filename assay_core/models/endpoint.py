"""Which model to call, where, and with which key."""

import re
from dataclasses import dataclass

from pydantic import BaseModel, Field

from assay_core.errors import InvalidInput


@dataclass(frozen=True)
class Provider:
    key_variables: tuple[str, ...]
    url_variable: str


PROVIDERS = {
    "openai": Provider(("OPENAI_API_KEY",), "OPENAI_BASE_URL"),
    "anthropic": Provider(("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL"),
    "gemini": Provider(("GEMINI_API_KEY", "GOOGLE_API_KEY"), "GOOGLE_GEMINI_BASE_URL"),
}
# Served by the control plane, in OpenAI's format.
LOCAL = "local"
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w.-]+)?", re.ASCII)


# A key pasted with its line break is no valid header, and the error would quote it.
class ModelEndpoint(BaseModel, frozen=True, str_strip_whitespace=True):
    """Complete in itself: whoever calls the model takes neither key nor URL from the environment."""

    model: str
    # None means the provider's own service.
    base_url: str | None = None
    api_key: str | None = Field(default=None, repr=False)
    # For a server whose own cap on a reply is too low.
    max_tokens: int | None = Field(default=None, exclude_if=lambda cap: cap is None)

    @property
    def provider(self) -> str:
        return wire_format(split_model(self.model)[0])

    @property
    def is_local(self) -> bool:
        return split_model(self.model)[0] == LOCAL

    @property
    def name(self) -> str:
        return split_model(self.model)[1]


def wire_format(prefix: str) -> str:
    """The provider whose format the models with that prefix speak."""
    return "openai" if prefix == LOCAL else prefix


def split_model(model: str) -> tuple[str, str]:
    provider, _, name = model.partition("/")
    if provider == LOCAL:
        if not _HUB_ID.fullmatch(name):
            raise InvalidInput(f"{model!r} names no model on the hub. Write local/OWNER/NAME.")
    elif provider not in PROVIDERS or not name:
        forms = ", ".join(f"{known}/NAME" for known in PROVIDERS)
        raise InvalidInput(
            f"{model!r} names no model that Assay can call. Write one of {forms}, local/HF_ID. "
            "For any OpenAI-compatible server, write openai/NAME and give its base URL."
        )
    return provider, name
