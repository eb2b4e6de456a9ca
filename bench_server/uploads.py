"""Questions that a visitor uploads as YAML. They go to a custom bank of the visitor's own."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from assay_core.bounded_yaml import MAX_BYTES, YamlError, load_yaml
from assay_core.errors import BadRequest
from assay_core.protocol import QuestionSummary
from bench_server.accounts import Visitor
from bench_server.bank import QUESTION_FILE, InvalidQuestion, validate_question
from bench_server.custom_banks import BankInfo, BankRequest, Banks

_PREFIX = "uploads-"


async def upload_bank(banks: Banks, visitor: Visitor) -> BankInfo:
    """Made on first use. Refuses while bank management is off."""
    for bank in banks.of_token(visitor.holder):
        if bank.bank_id.startswith(_PREFIX):
            return banks.require_owner(visitor.holder, bank.bank_id)
    # The id is random, so that nobody can take it first.
    request = BankRequest(name=f"Uploads of {visitor.name}", bank_id=_PREFIX + secrets.token_hex(4))
    return await banks.create(visitor.holder, request)


async def upload_question(
    banks: Banks, bank: BankInfo, text: str | None, files: Mapping[str, BinaryIO]
) -> QuestionSummary:
    """Without `text`, the question is among the files."""
    files = dict(files)
    source = text.encode() if text else files.pop(_question_file(files)).read(MAX_BYTES + 1)
    try:
        raw = await asyncio.to_thread(load_yaml, source)
    except YamlError as error:
        raise BadRequest(
            f"The question cannot be read{f' at line {error.line}' if error.line else ''}: {error}."
        ) from None
    _restore_folders(raw, files)
    return await banks.publish(bank.owner, bank.bank_id, raw, files)


def _question_file(files: Mapping[str, BinaryIO]) -> str:
    names = [QUESTION_FILE] if QUESTION_FILE in files else [n for n in files if n.lower().endswith((".yaml", ".yml"))]
    if len(names) != 1:
        raise BadRequest(f"Send the question as the part `question`, or as a file named {QUESTION_FILE}.")
    return names[0]


def _restore_folders(raw: Any, files: dict[str, BinaryIO]) -> None:
    """A browser sends `raw/input.csv` as `input.csv`. An invalid question is left for publishing to explain."""
    with suppress(InvalidQuestion):
        declared = [file.path for file in validate_question(raw).data_files]
        for path in declared:
            name = PurePosixPath(path).name
            if path not in files and name in files and name not in declared:
                files[path] = files.pop(name)
