"""How many attempts of a campaign can run at once, as far as that shows before its questions are frozen."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path


def useful_parallelism(wanted: int, question_ids: Sequence[str], banks: Sequence[Path | str], repeats: int) -> int:
    """A worker takes seconds to start, so none is started for attempts that will not exist."""
    questions = sum(map(bool, question_ids))
    with suppress(OSError):
        questions = questions or sum(entry.is_dir() for bank in banks for entry in os.scandir(bank))
    return min(wanted, questions * repeats or wanted)
