"""Tokens that Assay registered at benchmark servers, each kept under its server's URL."""

from pydantic import TypeAdapter, ValidationError

from assay_core.errors import InvalidInput
from assay_core.paths import write_atomically
from control_plane.home import Home

_TOKENS = TypeAdapter(dict[str, str])


def saved_tokens(home: Home) -> dict[str, str]:
    try:
        return _TOKENS.validate_json(home.bench_tokens.read_bytes()) if home.bench_tokens.exists() else {}
    except ValidationError:
        raise InvalidInput(f"{home.bench_tokens} is damaged. Restore it, or delete it to register anew.") from None


def save_token(home: Home, url: str, token: str) -> None:
    write_atomically(home.bench_tokens, _TOKENS.dump_json({**saved_tokens(home), url: token}, indent=2).decode())
