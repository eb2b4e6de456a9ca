"""Which of an agent's own variables are kept out of every record."""

import re

from assay_core.models.text import clean_text

_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH|COOKIE|PRIVATE|DSN|WEBHOOK", re.IGNORECASE)
# A URL with a password, or a long run of letters and digits.
_VALUE = re.compile(r"://[^/\s]*:[^/\s]*@|(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{20}")


def holds_key(value: str, key: str | None) -> bool:
    """Also within a header or a URL. A short placeholder, such as `none`, is no key."""
    return clean_text(value, key) != clean_text(value)


def is_secret(name: str, value: str) -> bool:
    return bool(_NAME.search(name) or _VALUE.search(value))
