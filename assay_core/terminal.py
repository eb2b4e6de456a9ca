"""Text and figures as a person reads them."""

import re
from decimal import Decimal

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def plain(text: object) -> str:
    """One line with no escape sequences: much of what we print was written by an agent or a bank's author."""
    return _CONTROLS.sub(" ", str(text))


def dollars(amount: float | None) -> str:
    """A small amount keeps three digits, so that it never reads as nothing."""
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${Decimal(f'{amount:.3g}'):f}"
