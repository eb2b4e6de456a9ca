"""Batches of drafts from documents: written, given criteria, and reviewed in bulk."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import IO

from assay_core.errors import AssayError, Conflict, InvalidInput, NotFound
from assay_core.models.endpoint import ModelEndpoint
from control_plane.accounts import User
from control_plane.authoring import question_text
from control_plane.authoring.completions import Completions
from control_plane.authoring.drafts import Drafts
from control_plane.authoring.models import LOCKED, DraftStatus
from control_plane.authoring.views import DraftView
from control_plane.documents.criteria import CriteriaWriter
from control_plane.documents.desk import Desk
from control_plane.documents.models import (
    DEFAULT_CAP_USD,
    Batch,
    BatchRequest,
    BatchView,
    Citation,
    CriteriaRequest,
    Item,
    PaidRequest,
    Plan,
    Review,
    ReviewRequest,
)
from control_plane.documents.planning import plan_of
from control_plane.documents.questions import reference_of, with_criteria
from control_plane.documents.quotes import states
from control_plane.documents.reading import MAX_BYTES, MAX_FILES, Section, read_document
from control_plane.documents.writing import Writer
from control_plane.errands import Errands
from control_plane.prices import Prices
from control_plane.settings import Settings
from control_plane.store.errands import ErrandStore


class Documents:
    def __init__(
        self, settings: Callable[[], Settings], store: ErrandStore, completions: Completions, drafts: Drafts
    ) -> None:
        self.errands = Errands(store, Batch)
        self._settings = settings
        self._completions = completions
        self._drafts = drafts
        # Bounds the memory that PDF readers take together.
        self._reading = asyncio.Semaphore(2)

    async def plan(self, user: User, files: Mapping[str, IO[bytes]], request: BatchRequest) -> Plan:
        return (await self._plan(self._completions.endpoint(user, request), files, request))[0]

    async def start(self, user: User, files: Mapping[str, IO[bytes]], request: BatchRequest) -> BatchView:
        model = self._completions.endpoint(user, request)
        plan, sections = await self._plan(model, files, request)
        batch = Batch(owner_id=user.user_id, files=list(files), model_name=model.model, wanted=request.count, plan=plan)
        batch.notes += plan.notes
        await self.errands.start(
            batch, partial(Writer(self._desk(user, batch, model, request), request).write, sections)
        )
        return await self.get(user, batch.id)

    async def _plan(
        self, model: ModelEndpoint, files: Mapping[str, IO[bytes]], request: BatchRequest
    ) -> tuple[Plan, list[tuple[Section, int]]]:
        """Every file is read before a model is called, and one that cannot be refuses them all."""
        if not 1 <= len(files) <= MAX_FILES:
            raise InvalidInput(f"Send between 1 and {MAX_FILES} PDF, Markdown, text or CSV files.")
        await self._completions.check_spending(model, request.max_cost_usd)
        scrubber = self._completions.scrubber()
        async with self._reading:
            documents = [await read_document(name, file.read(MAX_BYTES + 1), scrubber) for name, file in files.items()]
        priced = Prices(self._settings().prices).knows(model.model, model.base_url)
        return plan_of(documents, request.count, (request.max_cost_usd or DEFAULT_CAP_USD) if priced else None)

    def _desk(self, user: User, batch: Batch, model: ModelEndpoint, request: PaidRequest) -> Desk:
        return Desk(user, batch, model, request.max_cost_usd, self._completions, self._drafts, self.errands)

    async def get(self, user: User, batch_id: str, wait: float = 0) -> BatchView:
        batch, items = await self.errands.get(user, batch_id, wait), []
        for draft_id, citation in batch.citations.items():
            with suppress(NotFound):
                items.append(_item(await self._drafts.get(user, draft_id), citation))
        return BatchView(**dict(batch), drafts=items)

    async def cancel(self, user: User, batch_id: str) -> BatchView:
        await self.errands.cancel(user, batch_id)
        return await self.get(user, batch_id)

    async def write_criteria(self, user: User, batch_id: str, request: CriteriaRequest) -> BatchView:
        batch, model = await self._at_rest(user, batch_id), self._completions.endpoint(user, request)
        drafts = [await self._open_draft(user, batch, one) for one in dict.fromkeys(request.draft_ids)]
        if not (settings := self._settings()).judges and not settings.benchmark.server_url:
            raise InvalidInput("Trying criteria takes a judge. Name one with `assay config set judges=PROVIDER/MODEL`.")
        await self._completions.check_spending(model, request.max_cost_usd)
        desk = self._desk(user, batch, model, request)
        await self.errands.start(batch, CriteriaWriter(desk, drafts, request.guidance).write)
        return await self.get(user, batch_id)

    async def apply_criteria(self, user: User, batch_id: str, *, force: bool) -> BatchView:
        batch = await self._at_rest(user, batch_id)
        if not (criteria := batch.criteria):
            raise Conflict("Write criteria for this batch first.")
        if criteria.verdict != "sound" and not force:
            raise Conflict(f"The trial of these criteria is {criteria.verdict}. Write new ones, or force these.")
        present = {one.draft_id for one in await self._drafts.visible(user, batch_id)}
        for draft in [await self._open_draft(user, batch, one) for one in criteria.draft_ids if one in present]:
            text = question_text.to_yaml(with_criteria(draft.question, criteria.texts))
            await self._drafts.edit(user, draft.draft_id, text, draft.content_hash)
        criteria.applied = True
        await self.errands.save(batch)
        return await self.get(user, batch_id)

    async def review(self, user: User, batch_id: str, request: ReviewRequest) -> Review:
        """One that is refused does not hold up the others."""
        items, review = {one.draft_id: one for one in (await self.get(user, batch_id)).drafts}, Review()
        for draft_id, seen_hash in request.drafts.items():
            try:
                if not (item := items.get(draft_id)):
                    raise NotFound("It is not in this batch.")
                await self._review(user, item, seen_hash, request)
                review.done.append(draft_id)
            except AssayError as error:
                review.refused[draft_id] = str(error)
        return review

    async def _review(self, user: User, item: Item, seen_hash: str, request: ReviewRequest) -> None:
        if seen_hash != item.content_hash:
            raise Conflict("It was changed after you saw it. Look at it again.")
        if request.action == "delete":
            await self._drafts.delete(user, item.draft_id)
            return
        if item.status not in {DraftStatus.APPROVED, DraftStatus.PUBLISHED}:
            if item.doubt and not request.accept_doubts:
                raise Conflict(f"{item.doubt} Check it, then edit it or accept the doubt.")
            await self._drafts.approve(user, item.draft_id, seen_hash)
        if request.action == "publish":
            await self._drafts.publish(user, item.draft_id)

    async def _at_rest(self, user: User, batch_id: str) -> Batch:
        if (batch := await self.errands.get(user, batch_id)).status == "running":
            raise Conflict("A model is at work on this batch. Wait until it ends.")
        return batch

    async def _open_draft(self, user: User, batch: Batch, draft_id: str) -> DraftView:
        if draft_id not in batch.citations:
            raise NotFound(f"This batch has no draft {draft_id!r}.")
        draft = await self._drafts.get(user, draft_id)
        if draft.status in {*LOCKED, DraftStatus.INVALID}:
            raise Conflict(f"{draft.question_id} is {draft.status}, so it cannot be given criteria.")
        if not reference_of(draft.question)[0]:
            raise Conflict(f"{draft.question_id} has no reference answer for a judge to go by.")
        return draft


def _item(draft: DraftView, citation: Citation) -> Item:
    answer, judged = reference_of(draft.question)
    return Item(
        **dict(citation),
        **draft.model_dump(include={"draft_id", "question_id", "status", "content_hash", "validation_errors"}),
        prompt=str(draft.question.get("human_prompt_seed", "")),
        answer=answer,
        judged=judged,
        doubt=None if judged or states(citation.quote, answer) else "The quote does not state this answer.",
    )
