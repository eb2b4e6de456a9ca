"""Keeps secrets out of what a model is shown, and out of a question's public files."""

import re
from collections.abc import Iterable
from typing import Any

from control_plane.export.redaction import MASK, Redactor

# Keys that their form gives away.
_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*"
    r"|\b(?:sk-[\w-]{16,}|gh[pousr]_\w{20,}|hf_\w{20,}|xox[abp]-[\w-]{10,}|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}"
    r"|eyJ[\w-]{10,1000}\.[\w-]{10,}\.[\w-]+)"
)
# Keys that their place gives away. The group is what stands before one.
_PLACED = re.compile(
    r"""((?:api[_-]?key|[_-]key|token|secret|passw(?:or)?d)\\?["']?\ ?[=:]\ ?\\?["']?|MPRester\(\\?["']|Bearer\ )"""
    r"""(?![-+.\d]+(?![\w/+=]))[^\s"'\\,;]{6,}|(://[^/\s:@]{0,100}:)[^/\s@]{1,200}(?=@)""",
    re.IGNORECASE,
)
# What tells a key in such a place from code, as in `sort_key=operator.itemgetter`.
_RANDOM = re.compile(r"(?=[\w-]*[0-9])(?=[\w-]*[a-z])[\w-]{20,}={0,2}")
_SECRET_FILE = re.compile(r"(^|/)(\.env(\..*)?|\.netrc|\.pmgrc\.yaml|id_(rsa|ed25519|ecdsa))$")


class Scrubber:
    def __init__(self, known: Iterable[str]) -> None:
        self._known = Redactor(known)

    def text(self, text: str) -> str:
        return _PLACED.sub(_masked, self._certain(text))

    def value(self, value: Any) -> Any:
        """For anything that JSON can hold. It masks less than `text`, since the rest must come through intact."""
        if isinstance(value, dict):
            return {name: self.value(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return self._likely(value) if isinstance(value, str) else value

    def file(self, content: bytes) -> bytes:
        return self._likely(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def holds_secret(self, path: str, content: bytes) -> bool:
        return bool(_SECRET_FILE.search(path)) or self.file(content) != content

    def _likely(self, text: str) -> str:
        return _PLACED.sub(_masked_if_random, self._certain(text))

    def _certain(self, text: str) -> str:
        # A private key spans lines, and a document's later lines must keep their numbers.
        return _KEY.sub(lambda found: MASK + "\n" * found[0].count("\n"), self._known.text(text))


def _masked(found: re.Match[str]) -> str:
    return (found[1] or found[2]) + MASK


def _masked_if_random(found: re.Match[str]) -> str:
    return _masked(found) if found[2] or _RANDOM.fullmatch(found[0], len(found[1])) else found[0]
