"""Which of an agent's own variables are kept out of every record."""

import re

_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH|COOKIE|PRIVATE|DSN|WEBHOOK", re.IGNORECASE)
# A URL with a password, or a long run of letters and digits.
_VALUE = re.compile(r"://[^/\s]*:[^/\s]*@|(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{20}")


def is_secret(name: str, value: str) -> bool:
    return bool(_NAME.search(name) or _VALUE.search(value))
