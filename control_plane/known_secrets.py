"""The keys and tokens that the control plane knows, so that exports and model prompts can leave them out."""

from collections.abc import Callable, Iterable, Mapping

from control_plane.bench_tokens import saved_tokens
from control_plane.export.redaction import secrets_in
from control_plane.home import Home
from control_plane.settings import Settings, read_config

KnownSecrets = Callable[[], list[str]]


def known_secrets(
    home: Home, settings: Callable[[], Settings], environment: Mapping[str, str], in_memory: Callable[[], Iterable[str]]
) -> list[str]:
    # The file too, since a variable may override a key that is stored there.
    sections = settings().model_dump(), read_config(home.config), environment
    named = [secret for section in sections for secret in secrets_in(section)]
    return [*named, *saved_tokens(home).values(), *in_memory()]
