"""Keeps keys out of exports. Assay stores none with a campaign, but a person or a model may have quoted one."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

MASK = "[redacted]"
# A shorter key is a placeholder such as `EMPTY`, and masking it would damage ordinary text.
_SHORTEST = 8
_SECRET_NAME = re.compile(r"(^|_)(key|token|secret|password)$", re.IGNORECASE)


def secrets_in(section: Mapping[str, Any]) -> Iterator[str]:
    """The values, at any depth of the settings or the environment, whose names say that they are secret."""
    for name, value in section.items():
        if isinstance(value, Mapping):
            yield from secrets_in(value)
        elif isinstance(value, str) and _SECRET_NAME.search(name):
            yield value.strip()


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {form for key in secrets if len(key) >= _SHORTEST for form in (key, json.dumps(key)[1:-1])}
        pattern = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)"
        self._text = re.compile(pattern)
        self._bytes = re.compile(pattern.encode(errors="replace"))
        self._longest = max((len(form.encode(errors="replace")) for form in spellings), default=0)

    def text(self, text: str) -> str:
        return self._text.sub(MASK, text)

    def value(self, value: Any) -> Any:
        """For anything that JSON can hold."""
        if isinstance(value, dict):
            return {self.text(name): self.value(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def stream(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Holds back the end of each chunk, where a key may have begun."""
        held = b""
        for chunk in chunks:
            held += chunk
            cut = max(0, len(held) - self._longest)
            cut = next((key.start() for key in self._bytes.finditer(held) if key.start() < cut < key.end()), cut)
            yield self._bytes.sub(MASK.encode(), held[:cut])
            held = held[cut:]
        yield self._bytes.sub(MASK.encode(), held)
