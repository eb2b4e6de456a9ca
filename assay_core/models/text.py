"""Makes whatever a model or a command emits safe to store, to send and to show."""

import math
import re
from typing import Any

_SURROGATES = re.compile("[\ud800-\udfff]")
_MAX_DEPTH = 32
# A shorter key is a placeholder such as "x" or "1", and removing it would change answers.
_MIN_SECRET_LENGTH = 8


def clean_text(text: str, secret: str | None = None) -> str:
    if secret and len(secret) >= _MIN_SECRET_LENGTH:
        text = text.replace(secret, "[API key]")
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def clean_json(value: Any, secret: str | None = None, depth: int = 0) -> Any:
    if isinstance(value, str):
        return clean_text(value, secret)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, dict | list) and depth >= _MAX_DEPTH:
        return "[nested too deeply]"
    if isinstance(value, dict):
        return {clean_text(key, secret): clean_json(item, secret, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [clean_json(item, secret, depth + 1) for item in value]
    return value
