"""What the providers' replies have in common."""

from typing import Any

# ADK gives up on tool arguments that are not a JSON object. They are handed on as text, under this name.
UNREADABLE_ARGUMENTS = "unreadable_arguments"


def as_arguments(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {UNREADABLE_ARGUMENTS: str(value)}
