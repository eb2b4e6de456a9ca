"""Banks that tokens create and publish to while the server runs. Each is an ordinary bank folder in the store."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from operator import not_
from pathlib import Path
from typing import Any, BinaryIO, Literal

import yaml
from pydantic import AliasChoices, BaseModel, Field, ValidationError, computed_field

from assay_core.bank_profile import BankProfile
from assay_core.bounded_yaml import YamlError, load_yaml
from assay_core.errors import BadRequest, Conflict, Forbidden, InvalidInput, NotFound
from assay_core.paths import relative_path, write_atomically
from assay_core.protocol import QuestionSummary
from assay_core.validation import describe_errors
from bench_server.bank import QUESTION_FILE, Bank, InvalidQuestion, Problem, freeze, load_bank, validate_question
from bench_server.blobs import Blobs
from bench_server.catalog import Catalog, Entry
from bench_server.frozen import FrozenQuestion
from bench_server.question_batches import write_batch
from bench_server.tokens import OPERATOR

MANIFEST = "bank.yaml"
# Dots are for the `user-first.last` ids that MatCreator makes.
_BANK_ID = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.-]{0,99}")
QUESTION_ID = re.compile(r"[A-Za-z0-9_-]+")
_MAX_DEPTH = 40
# The prefix of a question's folder while a new version takes its place.
_REPLACED = ".replaced-"

# What publishing does when the bank has the id: refuse, accept the same content again, or replace it.
Existing = Literal["refuse", "same", "replace"]


class BankRequest(BaseModel):
    name: str = Field(default="", max_length=200, validation_alias=AliasChoices("name", "display_name"))
    description: str | None = Field(default="", max_length=5000)
    bank_id: str | None = None


class Manifest(BaseModel, coerce_numbers_to_str=True):
    name: str = ""
    description: str | None = ""
    created_at: datetime | None = None
    # A token's id. A folder that was put into the store by hand is the operator's.
    owner: str = OPERATOR
    evalhub: BankProfile | None = Field(default=None, exclude_if=not_)


class BankInfo(BaseModel):
    bank_id: str
    name: str
    description: str
    source: Literal["official", "custom"]
    created_at: datetime | None
    question_count: int = 0
    owner: str = Field(default=OPERATOR, exclude=True)
    evalhub: BankProfile | None = Field(default=None, exclude_if=not_)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def display_name(self) -> str:
        return self.name


class BankDetail(BankInfo):
    question_ids: list[str]


class Banks:
    def __init__(self, root: Path, catalog: Catalog, blobs: Blobs, official: list[Bank], *, writable: bool) -> None:
        self._root = root
        self._catalog = catalog
        self._blobs = blobs
        self._writable = writable
        self._writing = asyncio.Lock()
        self._banks = {bank.bank_id: self._describe(bank, "official") for bank in official}
        # Folders of one name are one bank.
        for info in self._banks.values():
            info.question_count = sum(len(bank.questions) for bank in official if bank.bank_id == info.bank_id)
        root.mkdir(exist_ok=True)
        for folder in sorted(root.iterdir()):
            if folder.name.startswith(".incoming-"):
                shutil.rmtree(folder)
            elif folder.is_dir():
                _settle_replacements(folder)
                self._load(load_bank(folder, blobs))

    def _load(self, bank: Bank) -> None:
        # What a user published must never keep the server from starting, so a clash is reported and skipped.
        if bank.bank_id in self._banks:
            self._catalog.problems.append(Problem(bank.folder, None, bank.bank_id, "an official bank has this id"))
            return
        for question_id in sorted(bank.questions.keys() & self._catalog.entries.keys()):
            del bank.questions[question_id]
            bank.problems.append(Problem(bank.sources[question_id], None, question_id, "another bank has this id"))
        info = self._banks[bank.bank_id] = self._describe(bank, "custom")
        self._catalog.add_bank(bank, info.owner)

    def _describe(self, bank: Bank, source: Literal["official", "custom"]) -> BankInfo:
        file, manifest = bank.folder / MANIFEST, Manifest()
        try:
            if file.exists():
                manifest = Manifest.model_validate(load_yaml(file.read_bytes()) or {})
        except (YamlError, ValidationError) as error:
            cause = describe_errors(error.errors()[:3]) if isinstance(error, ValidationError) else str(error)
            self._catalog.problems.append(Problem(file, None, MANIFEST, cause))
        custom = source == "custom"
        return BankInfo(
            bank_id=bank.bank_id,
            name=manifest.name or bank.bank_id,
            description=manifest.description or "",
            source=source,
            created_at=manifest.created_at if custom else None,
            owner=manifest.owner if custom else OPERATOR,
            question_count=len(bank.questions),
            evalhub=manifest.evalhub,
        )

    def all(self) -> list[BankInfo]:
        return [self._banks[bank_id] for bank_id in sorted(self._banks)]

    def of_token(self, token_id: str) -> list[BankInfo]:
        return [bank for bank in self.all() if bank.source == "custom" and bank.owner == token_id]

    def get(self, bank_id: str) -> BankInfo:
        if bank_id not in self._banks:
            raise NotFound(f"There is no bank {bank_id!r}.")
        return self._banks[bank_id]

    def detail(self, bank_id: str) -> BankDetail:
        ids = [entry.summary.id for entry in self._catalog.in_order() if entry.summary.bank_id == bank_id]
        return BankDetail(**self.get(bank_id).model_dump(), question_ids=ids)

    async def create(self, token_id: str, request: BankRequest) -> BankInfo:
        """Raises `Conflict` if the id is taken."""
        self.require_writable()
        if not (name := request.name.strip()):
            raise BadRequest("A bank needs a name.")
        bank_id = request.bank_id or re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")
        if not _BANK_ID.fullmatch(bank_id):
            raise BadRequest(f"{bank_id!r} cannot be a bank_id. Use up to 100 letters, digits, '_', '-' and '.'.")
        # Some disks do not tell upper from lower case.
        if bank_id.lower() in map(str.lower, self._banks):
            raise Conflict(f"There is a bank {bank_id} already.")
        manifest = Manifest(name=name, description=request.description, created_at=datetime.now(UTC), owner=token_id)
        folder = self._root / bank_id
        folder.mkdir()
        write_atomically(folder / MANIFEST, yaml.safe_dump(manifest.model_dump(mode="json"), allow_unicode=True))
        self._banks[bank_id] = self._describe(Bank(bank_id, folder), "custom")
        return self._banks[bank_id]

    def require_owner(self, token_id: str, bank_id: str) -> BankInfo:
        self.require_writable()
        bank = self.get(bank_id)
        if bank.source == "official":
            raise Forbidden(f"{bank_id} is an official bank. Create a bank of your own, and publish to that.")
        if bank.owner != token_id:
            raise Forbidden(f"The bank {bank_id} belongs to another token.")
        return bank

    def require_writable(self) -> None:
        if not self._writable:
            raise Forbidden("Bank management is off. The operator can turn it on with --allow-bank-management.")

    async def publish(
        self, token_id: str, bank_id: str, raw: Any, files: Mapping[str, BinaryIO], existing: Existing = "refuse"
    ) -> QuestionSummary:
        """Files that the question does not declare, such as `solution.py`, are kept private beside it."""
        bank = self.require_owner(token_id, bank_id)
        # Shielded, so that the folder and the catalog agree even if the request is dropped.
        return await asyncio.shield(self._publish(bank, raw, files, existing))

    async def _publish(
        self, bank: BankInfo, raw: Any, files: Mapping[str, BinaryIO], existing: Existing
    ) -> QuestionSummary:
        question_id = publishable_id(raw, files)
        async with self._writing:
            folder, old = self._root / bank.bank_id / question_id, self._catalog.entries.get(question_id)
            is_ours = old and old.summary.bank_id == bank.bank_id and folder.exists()
            if (old or folder.exists()) and (existing == "refuse" or not is_ours):
                raise _in_use(question_id)
            same_as = old.frozen.version if old and existing == "same" else None
            frozen = await asyncio.to_thread(self._write, folder, raw, files, same_as)
            entry = Entry.of(frozen, bank.bank_id, bank.owner)
            self._catalog.add(entry)
            bank.question_count += not old
        return entry.summary

    async def publish_batch(self, token_id: str, bank_id: str, questions: list[dict[str, Any]]) -> int:
        """All of them or none. Returns how many were new."""
        return await asyncio.shield(self._publish_batch(self.require_owner(token_id, bank_id), questions))

    async def _publish_batch(self, bank: BankInfo, questions: list[dict[str, Any]]) -> int:
        def write() -> list[Entry]:
            named = [(publishable_id(raw, ()), raw) for raw in questions]
            new = write_batch(self._root / bank.bank_id, named, self._catalog.entries, self._blobs)
            return [Entry.of(frozen, bank.bank_id, bank.owner) for frozen in new]

        async with self._writing:
            entries = await asyncio.to_thread(write)
            for entry in entries:
                self._catalog.add(entry)
            bank.question_count += len(entries)
        return len(entries)

    def _write(self, folder: Path, raw: Any, files: Mapping[str, BinaryIO], same_as: str | None) -> FrozenQuestion:
        with tempfile.TemporaryDirectory(dir=self._root, prefix=".incoming-") as incoming:
            frozen = stage(draft := Path(incoming) / folder.name, raw, files, self._blobs)
            if same_as and frozen.version != same_as:
                raise _in_use(folder.name)
            try:
                if folder.exists():
                    folder.rename(folder.with_name(_REPLACED + folder.name))
                draft.rename(folder)
            finally:
                _settle_replacements(folder.parent)
        return frozen


def _in_use(question_id: str) -> BadRequest:
    return BadRequest(f"The id {question_id} is in use. Ids are unique across all banks.")


def _settle_replacements(bank: Path) -> None:
    """An old version goes if the new one has arrived, and comes back if not."""
    for old in bank.glob(f"{_REPLACED}*"):
        if (folder := bank / old.name.removeprefix(_REPLACED)).exists():
            shutil.rmtree(old)
        else:
            old.rename(folder)


def stage(folder: Path, raw: Any, files: Mapping[str, BinaryIO], blobs: Blobs) -> FrozenQuestion:
    """Writes the question to a new folder, and reads it back as a restart would."""
    folder.mkdir(parents=True)
    for name, content in files.items():
        _copy(content, folder, name)
    try:
        source = yaml.dump(raw, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, encoding="utf-8")
        frozen, unusable = freeze(load_yaml(source), folder, blobs)
    except (InvalidQuestion, YamlError, UnicodeError) as error:
        raise InvalidInput(f"The question cannot be published: {error}.") from None
    if unusable:
        raise InvalidInput(f"The question could never be scored: {'; '.join(why for _, why in unusable)}.")
    (folder / QUESTION_FILE).write_bytes(source)
    return frozen


def publishable_id(raw: Any, files: Collection[str]) -> str:
    """The original answers 400 for a bad id or file, and 422 for the rest of the schema."""
    if isinstance(raw, dict) and "id" in raw and not QUESTION_ID.fullmatch(str(raw["id"])):
        raise BadRequest("A published question's id holds only letters, digits, '_' and '-'.")
    try:
        question = validate_question(raw)
    except InvalidQuestion as invalid:
        unsafe_path = any(location[-1:] == ("path",) and "relative" in why for location, why in invalid.faults)
        raise (BadRequest if unsafe_path else InvalidInput)(f"The question is not valid: {invalid}.") from None
    if "questions" in raw:
        # A restart would read the file as the oldest format's list, and host that in the question's place.
        raise InvalidInput("A question cannot have the field `questions`. Publish one question at a time.")
    if missing := [file.path for file in question.data_files if file.path not in files]:
        raise BadRequest(f"The data file {missing[0]} is declared but was not sent. Its file name must be that path.")
    if any(re.fullmatch(r"question\.y.*ml", name.partition("/")[0], re.IGNORECASE | re.DOTALL) for name in files):
        raise BadRequest(f"{QUESTION_FILE} cannot be a data file. Send the question itself as the part `question`.")
    return question.id


def _copy(content: BinaryIO, folder: Path, name: str) -> None:
    if name.count("/") > _MAX_DEPTH:
        raise BadRequest(f"A file can lie at most {_MAX_DEPTH} folders deep.")
    try:
        target = folder / relative_path(name)
        target.parent.mkdir(parents=True, exist_ok=True)
        writer = target.open("xb")
    except (ValueError, OSError) as error:
        raise BadRequest(f"No file can be stored as {name!r}: {getattr(error, 'strerror', error)}.") from None
    with writer:
        shutil.copyfileobj(content, writer)
