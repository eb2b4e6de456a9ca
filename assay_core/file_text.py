"""Reads the text of a file that an agent wrote, and says what is wrong with one that cannot be read."""

import json
from pathlib import Path
from typing import Any


class Unreadable(Exception):
    """A file or an answer is missing or cannot be read. The message is the reason, as in "it is empty"."""


def read_text(path: Path) -> str:
    return decode(path.read_bytes())


def decode(content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Unreadable("it is not UTF-8 text") from None
    if not text.strip():
        raise Unreadable("it is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"it is not valid JSON ({error})") from None


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def excerpt(text: str, limit: int = 80) -> str:
    """Submitted text on one short line, for a reason."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
