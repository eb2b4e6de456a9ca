"""Answers that were given elsewhere, which a campaign grades with no agent. It keeps its own copy of them."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from assay_core.errors import InvalidInput
from assay_core.file_text import Unreadable, parse_json, read_text
from assay_core.paths import write_atomically
from assay_core.validation import some_of

RECORDED = "recorded"
# In a bank's folder or a campaign's: an object of answers by question id.
RECORDED_FILE = "recorded_answers.json"


def keep_answers(campaign_folder: Path, answers: Mapping[str, str]) -> None:
    campaign_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(campaign_folder / RECORDED_FILE, json.dumps(answers))


def freeze_answers(campaign_folder: Path, banks: Sequence[Path], question_ids: Sequence[str]) -> None:
    answers = {key: text for folder in banks or [campaign_folder] for key, text in _read(folder).items()}
    if missing := [question_id for question_id in question_ids if question_id not in answers]:
        raise InvalidInput(
            f"There is no recorded answer for {some_of(missing)}. Import a data set with a column of them: "
            "on the Import page, or with `assay import FILE --out DIR --recorded COLUMN` and then `--bank DIR`."
        )
    keep_answers(campaign_folder, {question_id: answers[question_id] for question_id in question_ids})


@lru_cache(maxsize=4)
def frozen_answers(campaign_folder: Path) -> dict[str, str]:
    return _read(campaign_folder)


def _read(folder: Path) -> dict[str, str]:
    if not (file := folder / RECORDED_FILE).is_file():
        return {}
    try:
        answers = parse_json(read_text(file))
    except Unreadable as cause:
        raise InvalidInput(f"{file} cannot be read: {cause}.") from None
    if not isinstance(answers, dict) or not all(isinstance(text, str) for text in answers.values()):
        raise InvalidInput(f"{file} must be an object with a text for each question id.")
    return answers
