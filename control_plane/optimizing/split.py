"""Divides the questions into the three parts."""

import hashlib
from collections.abc import Iterable
from typing import Literal

from assay_core.errors import InvalidInput

Part = Literal["learn", "select", "report"]

# It leaves six for the report, and fewer than six changed questions never reach p < 0.05.
MIN_QUESTIONS = 20


def split(question_ids: Iterable[str], seed: int) -> dict[Part, list[str]]:
    """40, 30 and 30%. By hash, so that neither the order of the ids nor Python's version matters."""
    ids = sorted(set(question_ids), key=lambda one: hashlib.sha256(f"{seed}:{one}".encode()).digest())
    if len(ids) < MIN_QUESTIONS:
        raise InvalidInput(
            f"Optimizing takes at least {MIN_QUESTIONS} questions, and this selection has {len(ids)}. "
            "With fewer, the part that is held out could never show an improvement."
        )
    held = len(ids) * 3 // 10
    return {"learn": sorted(ids[2 * held :]), "select": sorted(ids[held : 2 * held]), "report": sorted(ids[:held])}
