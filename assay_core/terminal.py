"""Text on its way to a terminal."""

import re

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def plain(text: object) -> str:
    """One line with no escape sequences: much of what we print was written by an agent or a bank's author."""
    return _CONTROLS.sub(" ", str(text))
