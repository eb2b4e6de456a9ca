"""Which model to call, where, and with which key."""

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


# A key pasted with its line break is no valid header, and the error would quote it.
class ModelEndpoint(BaseModel, frozen=True, str_strip_whitespace=True):
    """Complete in itself: whoever calls the model takes neither key nor URL from the environment."""

    model: str
    # None means the provider's own service.
    base_url: str | None = None
    api_key: str | None = Field(default=None, repr=False)

    @property
    def provider(self) -> str:
        return split_model(self.model)[0]

    @property
    def name(self) -> str:
        return split_model(self.model)[1]


def split_model(model: str) -> tuple[str, str]:
    provider, _, name = model.partition("/")
    if provider not in PROVIDERS or not name:
        forms = ", ".join(f"{known}/NAME" for known in PROVIDERS)
        raise InvalidInput(
            f"{model!r} names no model that Assay can call. Write one of {forms}. "
            "For any OpenAI-compatible server, write openai/NAME and give its base URL."
        )
    return provider, name
