"""Keeps secrets out of what a model is shown, and out of a question's public files."""

import re
from collections.abc import Iterable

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
_SECRET_FILE = re.compile(r"(^|/)(\.env(\..*)?|\.netrc|\.pmgrc\.yaml|id_(rsa|ed25519|ecdsa))$")


class Scrubber:
    def __init__(self, known: Iterable[str]) -> None:
        self._known = Redactor(known)

    def text(self, text: str) -> str:
        return _PLACED.sub(lambda found: (found[1] or found[2]) + MASK, self._certain(text))

    def holds_secret(self, path: str, content: bytes) -> bool:
        text = content.decode(errors="replace")
        return bool(_SECRET_FILE.search(path)) or self._certain(text) != text

    def _certain(self, text: str) -> str:
        return _KEY.sub(MASK, self._known.text(text))
