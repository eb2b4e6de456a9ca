"""Questions on their way to a bank: edited, proved, approved, and then published or exported."""

import asyncio
import difflib
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from assay_core.bounded_yaml import YamlError
from assay_core.drafting import Fault
from assay_core.errors import Conflict, InvalidInput, NotFound
from assay_core.paths import remove_tree
from assay_core.submission import SubmissionMeta
from control_plane.accounts import User
from control_plane.authoring import question_text
from control_plane.authoring.examiner import Examiner
from control_plane.authoring.files import SOLUTION, DraftFiles, safe_path
from control_plane.authoring.models import LOCKED, DraftStatus, Generation, Refinement, Source, SourceWork, Spent
from control_plane.authoring.publishing import Publisher
from control_plane.authoring.views import DraftSummary, DraftView, content_hash, view_of
from control_plane.home import Home
from control_plane.store.drafts import DraftStore
from control_plane.store.tables import DraftRow

_KEPT_REFINEMENTS = 50
_KEPT_BY_A_REVISION = ("question_yaml", "question_id", "model_written", "source", "evidence", "generation", "work")


@dataclass(frozen=True)
class NewDraft:
    # It need not be valid.
    question: Mapping[str, Any]
    # By their paths in the question's folder.
    files: Mapping[str, bytes] = field(default_factory=dict)
    source: Source = field(default_factory=Source)
    batch_id: str | None = None
    model_written: bool = False
    spent: Spent = field(default_factory=Spent)
    # Work that a proof expects to pass, with its files.
    work: SubmissionMeta | None = None
    work_files: Mapping[str, bytes] = field(default_factory=dict)
    # What a model is shown when it refines the draft.
    evidence: dict[str, Any] | None = None
    generation: Generation | None = None


class Drafts:
    def __init__(self, home: Home, store: DraftStore, examiner: Examiner, publisher: Publisher) -> None:
        self._home = home
        self._store = store
        self.examiner = examiner
        self.publisher = publisher
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def create(self, user: User, new: NewDraft) -> DraftView:
        text = question_text.to_yaml(question_text.marked(new.question) if new.model_written else new.question)
        _parsed(text)
        same = {name: getattr(new, name) for name in ("source", "batch_id", "model_written", "spent", "evidence")}
        row = DraftRow(draft_id=uuid4().hex, owner_id=user.user_id, question_yaml=text, **same)
        row.generation = new.generation
        row.files = await asyncio.to_thread(self._files(row).add, {}, new.files)
        if new.work:
            files = await asyncio.to_thread(self._files(row).add, {}, new.work_files)
            row.work = SourceWork(meta=new.work, files=files)
        await self._store.add(row.sqlmodel_update(await self._checked(row, text)))
        return view_of(row)

    async def get(self, user: User, draft_id: str) -> DraftView:
        return view_of(await self._store.get(user.user_id, draft_id))

    async def visible(self, user: User, batch_id: str | None = None) -> list[DraftSummary]:
        """The user's own and those that others share, the last changed first."""
        return [DraftSummary.of(row) for row in await self._store.visible(user.user_id, batch_id)]

    async def own(self, user: User, draft_id: str) -> DraftRow:
        return await self._store.get(user.user_id, draft_id, to_change=True)

    async def check(self, user: User, draft_id: str, text: str) -> list[Fault]:
        """What is wrong with a text that is not saved."""
        row = await self.own(user, draft_id)
        try:
            return (await self.examiner.check_draft(row, text, question_text.parse(text))).faults
        except YamlError as error:
            return [Fault(line=error.line, message=str(error))]

    async def edit(self, user: User, draft_id: str, text: str, seen_hash: str | None = None) -> DraftView:
        async with self._holding(user, draft_id) as row:
            require_open(row, InvalidInput)
            _require_seen(row, seen_hash)
            return await self._rewrite(row, text)

    async def refined(
        self, user: User, before: DraftRow, question: Mapping[str, Any], instruction: str | None, made: Generation
    ) -> DraftView:
        """Takes a model's rewrite of `before`, unless the draft has changed since."""
        text = question_text.to_yaml(question_text.marked(question))
        # Against the same layout, so that the diff shows what the model changed and no more.
        old = question_text.to_yaml(_parsed(before.question_yaml))
        diff = "".join(list(difflib.unified_diff(old.splitlines(True), text.splitlines(True), n=2))[2:])
        async with self._holding(user, before.draft_id) as row:
            require_open(row)
            _require_seen(row, content_hash(before))
            history = [*row.refinements, Refinement(instruction=instruction, diff=diff, created_at=time.time())]
            counted = {"refinements": history[-_KEPT_REFINEMENTS:], "refinement_count": row.refinement_count + 1}
            return await self._rewrite(row, text, generation=made, model_written=True, **counted)

    async def charge(self, draft_id: str, spent: Spent) -> None:
        await self._store.change(draft_id, spent)

    async def put_file(self, user: User, draft_id: str, name: str, content: bytes) -> DraftView:
        async with self._holding(user, draft_id) as row:
            require_open(row)
            if (path := safe_path(name)) not in (*row.needed_files, SOLUTION):
                raise Conflict(
                    f"The question does not declare {path}. Add it to data_files in a valid draft, and save."
                )
            if row.needed_files.count(path) > 1:
                raise Conflict(f"The question declares {path} twice. Remove one of them.")
            files = await asyncio.to_thread(self._files(row).add, row.files, {path: content})
            return await self._rewrite(row, row.question_yaml, files=files)

    async def remove_file(self, user: User, draft_id: str, path: str) -> DraftView:
        async with self._holding(user, draft_id) as row:
            require_open(row)
            _require_file(row, path)
            files = {name: file for name, file in row.files.items() if name != path}
            return await self._rewrite(row, row.question_yaml, files=files)

    async def file(self, user: User, draft_id: str, path: str) -> bytes:
        _require_file(row := await self._store.get(user.user_id, draft_id), path)
        return (await asyncio.to_thread(self._files(row).read, {path: row.files[path]}))[path]

    async def prove(self, user: User, draft_id: str, answer: str | None = None) -> DraftView:
        """`answer` is a right one, and takes the place of the source's from now on."""
        async with self._holding(user, draft_id) as row:
            require_open(row)
            _require_valid(row.faults, "proved")
            work = row.work
            if answer is not None:
                work = work or SourceWork(meta=SubmissionMeta(no_model=True))
                work = SourceWork(meta=work.meta.model_copy(update={"answer": answer}), files=work.files)
            submitted = await asyncio.to_thread(self._files(row).read, work.files if work else {})
            question, files = await self._content(row)
            proof, spent = await self.examiner.prove(question, files, work.meta if work else None, submitted)
            return view_of(await self._store.change(draft_id, spent, proof=proof, work=work))

    async def approve(self, user: User, draft_id: str, seen_hash: str | None = None) -> DraftView:
        async with self._holding(user, draft_id) as row:
            require_open(row)
            _require_seen(row, seen_hash)
            # Its id may have been taken, or the server that could not check it may be back.
            row = await self._store.change(draft_id, **await self._checked(row, row.question_yaml))
            _require_valid(row.faults, "approved")
            if row.proof and any(one.kind == "empty" and one.as_expected is False for one in row.proof.trials):
                raise Conflict("An empty submission meets every criterion. Add one that checks the result.")
            return view_of(await self._store.change(draft_id, status=DraftStatus.APPROVED))

    async def publish(self, user: User, draft_id: str) -> DraftView:
        """A second call changes nothing. Shielded, so that the bank and the draft agree if the request is dropped."""
        return await asyncio.shield(self._publish(user, draft_id))

    async def _publish(self, user: User, draft_id: str) -> DraftView:
        async with self._holding(user, draft_id) as row:
            if row.status == DraftStatus.PUBLISHED:
                return view_of(row)
            _require_approved(row)
            bank_id = await self.publisher.publish(user, *await self._content(row), replace=bool(row.revises))
            version = await self._store.latest_version(user.user_id, row.question_id) + 1
            published = {"status": DraftStatus.PUBLISHED, "published_bank_id": bank_id, "version": version}
            return view_of(await self._store.change(draft_id, None, **published))

    async def export(self, user: User, draft_id: str) -> DraftView:
        async with self._holding(user, draft_id) as row:
            _require_approved(row)
            assert row.question_id, "it is valid"
            question, files = await self._content(row)
            # The author's own text where it says the same, for its comments.
            text = row.question_yaml if question == _parsed(row.question_yaml) else question_text.to_yaml(question)
            await self.publisher.export(row.question_id, text, files)
            return view_of(await self._store.change(draft_id, status=DraftStatus.EXPORTED))

    async def revise(self, user: User, draft_id: str) -> DraftView:
        """A new draft. Publishing it replaces the question, whose earlier runs keep the version that they froze."""
        old = await self.own(user, draft_id)
        if old.status != DraftStatus.PUBLISHED:
            raise Conflict("Only a published draft can be revised.")
        kept = {name: getattr(old, name) for name in _KEPT_BY_A_REVISION}
        row = DraftRow(draft_id=uuid4().hex, owner_id=user.user_id, revises=draft_id, files=old.files, **kept)
        row.version = await self._store.latest_version(user.user_id, old.question_id) + 1
        for files in (old.files, old.work.files if old.work else {}):
            await asyncio.to_thread(self._files(row).add, {}, await asyncio.to_thread(self._files(old).read, files))
        await self._store.add(row.sqlmodel_update(await self._checked(row, row.question_yaml)))
        return view_of(row)

    async def share(self, user: User, draft_id: str, *, shared: bool) -> DraftView:
        await self.own(user, draft_id)
        return view_of(await self._store.change(draft_id, shared=shared))

    async def delete(self, user: User, draft_id: str) -> None:
        async with self._holding(user, draft_id) as row:
            if row.status == DraftStatus.PUBLISHED:
                raise Conflict("A published draft is kept, since new versions of its question are made from it.")
            await self._store.delete(draft_id)
            await asyncio.to_thread(remove_tree, self._files(row).folder)

    @asynccontextmanager
    async def _holding(self, user: User, draft_id: str) -> AsyncIterator[DraftRow]:
        """One change at a time, so that nothing slips in between an approval and what it allows."""
        await self.own(user, draft_id)
        async with self._locks.setdefault(draft_id, asyncio.Lock()):
            yield await self.own(user, draft_id)

    async def _rewrite(self, row: DraftRow, text: str, **values: Any) -> DraftView:
        before = content_hash(row)
        values |= await self._checked(row.sqlmodel_update(values), text)
        if content_hash(row.sqlmodel_update(values)) != before:
            values["proof"] = None
        row = await self._store.change(row.draft_id, **values)
        await asyncio.to_thread(self._files(row).keep_only, row.files, row.work.files if row.work else {})
        return view_of(row)

    async def _checked(self, row: DraftRow, text: str) -> dict[str, Any]:
        """The columns that follow from the text."""
        question = _parsed(text)
        check = await self.examiner.check_draft(row, text, question)
        return {
            "question_yaml": text,
            "question_id": row.question_id if row.revises else _words(question.get("id")),
            "intent": _words(question.get("intent")),
            "faults": check.faults,
            "needed_files": check.needed_files,
            "status": DraftStatus.INVALID if check.faults else DraftStatus.READY,
        }

    async def _content(self, row: DraftRow) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The question and its files. One that it no longer names is left behind."""
        question = _parsed(row.question_yaml)
        used = {path: file for path, file in row.files.items() if path in (*row.needed_files, SOLUTION)}
        files = await asyncio.to_thread(self._files(row).read, used)
        return question_text.marked(question) if row.model_written else question, files

    def _files(self, row: DraftRow) -> DraftFiles:
        return DraftFiles(self._home.root / "drafts" / row.draft_id)


def require_open(row: DraftRow, refusal: type[Conflict | InvalidInput] = Conflict) -> None:
    if row.status in LOCKED:
        advice = " Revise it to make a new version." if row.status == DraftStatus.PUBLISHED else ""
        raise refusal(f"The draft is {row.status}, and so it is read-only.{advice}")


def _parsed(text: str) -> dict[str, Any]:
    try:
        return question_text.parse(text)
    except YamlError as error:
        raise InvalidInput(
            f"The question cannot be read{f' at line {error.line}' if error.line else ''}: {error}."
        ) from None


def _words(value: Any) -> str | None:
    return str(value).strip()[:500] if isinstance(value, str | int | float) else None


def _require_seen(row: DraftRow, seen_hash: str | None) -> None:
    if seen_hash and seen_hash != content_hash(row):
        raise Conflict("The draft was changed meanwhile. Look at it again, then repeat this.")


def _require_valid(faults: list[Fault], action: str) -> None:
    if faults:
        raise Conflict(f"A draft with errors cannot be {action}. The first: {faults[0].message}")


def _require_approved(row: DraftRow) -> None:
    require_open(row)
    if row.status != DraftStatus.APPROVED:
        raise Conflict("Approve the draft first. Any change to its text or files undoes an approval.")


def _require_file(row: DraftRow, path: str) -> None:
    if path not in row.files:
        raise NotFound(f"The draft has no file {path!r}.")
