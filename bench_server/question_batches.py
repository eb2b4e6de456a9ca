"""Many questions without files, checked together and then written to a bank's folder."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from assay_core.bounded_yaml import YamlError, load_yaml
from assay_core.errors import Conflict, InvalidInput
from assay_core.question_file import QuestionWriter
from bench_server.bank import QUESTION_FILE, InvalidQuestion, freeze
from bench_server.blobs import Blobs
from bench_server.catalog import Entry
from bench_server.frozen import FrozenQuestion

MAX_BATCH, MAX_BATCH_BYTES = 50_000, 128 * 2**20
# Reading every file back would double the time. Only a large or deeply indented one can be over the loader's limits.
_SMALL_BYTES, _DEEP = 2**15, (b" " * 20, b"- " * 10)


def write_batch(
    folder: Path, questions: Sequence[tuple[str, Any]], hosted: Mapping[str, Entry], blobs: Blobs
) -> list[FrozenQuestion]:
    """Returns those that are new. One that the bank has already, unchanged, is passed over."""
    if len({question_id.lower() for question_id, _ in questions}) < len(questions):
        raise InvalidInput("Two questions of the batch have one id.")
    writer, new = QuestionWriter(), []
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".incoming-") as incoming:
        for question_id, raw in questions:
            draft = Path(incoming) / question_id
            frozen, source = _checked(raw, draft, writer, blobs)
            entry = hosted.get(question_id)
            if entry and entry.summary.bank_id == folder.name and entry.frozen.version == frozen.version:
                continue
            if entry or (folder / question_id).exists():
                raise Conflict(f"The id {question_id} is in use by another question.")
            draft.mkdir()
            (draft / QUESTION_FILE).write_bytes(source)
            new.append(frozen)
        for frozen in new:
            (Path(incoming) / frozen.question.id).rename(folder / frozen.question.id)
    return new


def _checked(raw: Any, draft: Path, writer: QuestionWriter, blobs: Blobs) -> tuple[FrozenQuestion, bytes]:
    try:
        source = writer.dump(raw)
        if len(source) > _SMALL_BYTES or any(sign in source for sign in _DEEP):
            load_yaml(source)
        frozen, unusable = freeze(raw, draft, blobs)
    except (InvalidQuestion, YamlError, UnicodeError, RecursionError) as error:
        raise InvalidInput(f"Question {draft.name} cannot be published: {error}.") from None
    if unusable:
        raise InvalidInput(f"Question {draft.name} could never be scored: {unusable[0][1]}.")
    return frozen, source
