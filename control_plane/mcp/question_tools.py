"""Tools on questions. None of them publishes one: a person does that, in the browser."""

import asyncio
from io import BytesIO
from typing import Annotated, Self
from uuid import uuid4

from mcp.server import MCPServer
from pydantic import BaseModel, Field

from assay_core.errors import InvalidInput
from assay_core.protocol import CatalogQuery, QuestionSummary
from control_plane.authoring.drafts import NewDraft
from control_plane.authoring.models import Source
from control_plane.datasets.bank import import_bank
from control_plane.datasets.options import ImportOptions, Report
from control_plane.documents.models import BatchRequest, BatchView, Guidance
from control_plane.mcp.caller import caller, link
from control_plane.mcp.tools import ADDS, READS, SPENDS, Limit, Offset, Page, add_tools, cut, fitting, paging

_MAX_DRAFTS = 100
_LISTED = 10

Content = Annotated[str, Field(description="The file's text. No path is ever read.")]


class Imported(BaseModel):
    report: Report
    drafts: int = 0
    skipped_count: int = 0
    review_url: str | None = Field(default=None, description="Where the user reviews and publishes the drafts.")


class Drafted(BaseModel):
    prompt: str
    answer: str
    quote: str
    doubt: str | None


class Batch(Page):
    batch_id: str
    status: str
    error: str | None
    notes: list[str]
    cost_usd: float | None
    drafts: list[Drafted]
    review_url: str = Field(description="Where the user reviews and publishes the drafts.")

    @classmethod
    def of(cls, batch: BatchView, offset: int = 0, limit: int = _LISTED) -> Self:
        drafts = fitting(
            Drafted(prompt=cut(one.prompt), answer=cut(one.answer), quote=cut(one.quote), doubt=one.doubt)
            for one in batch.drafts[offset:][:limit]
        )
        return cls(
            **dict(paging(len(batch.drafts), offset, len(drafts))),
            batch_id=batch.id,
            status=batch.status,
            error=batch.error,
            notes=batch.notes[:_LISTED],
            cost_usd=batch.spent.cost_usd,
            drafts=drafts,
            review_url=link(f"/documents/{batch.id}"),
        )


class Questions(Page):
    questions: list[QuestionSummary]


async def search_questions(
    query: str | None = None,
    provider_id: str | None = None,
    domain: str | None = None,
    capability: str | None = None,
    offset: Offset = 0,
    limit: Limit = 20,
) -> Questions:
    """Finds questions in the banks. `query` matches part of an id, an intent or a tag."""
    assay, _ = caller()
    page = await assay.catalog.search(
        CatalogQuery(q=query, bank_id=provider_id, domain=domain, capability=capability, offset=offset, limit=limit)
    )
    # A server that does not count may have another page whenever this one is full.
    total = page.total if page.total is not None else offset + len(page.questions) + (len(page.questions) == limit)
    questions = fitting(one.model_copy(update={"intent": cut(one.intent)}) for one in page.questions)
    return Questions(**dict(paging(total, offset, len(questions))), questions=questions)


async def import_dataset(
    file_name: str, content: Content, options: ImportOptions | None = None, keep_as_drafts: bool = False
) -> Imported:
    """Turns a CSV, TSV, JSON or JSONL table of questions and answers into questions, and shows how it was read.

    Nothing is kept until you call it with `keep_as_drafts`, which makes up to 100 private drafts.
    """
    assay, user = caller()
    file, options = BytesIO(content.encode()), options or ImportOptions()
    if not keep_as_drafts:
        return _briefly(await assay.datasets.preview(file, file_name, options))
    imported = await asyncio.to_thread(import_bank, file, file_name, options)
    if len(imported.questions) > _MAX_DRAFTS:
        raise InvalidInput(
            f"That makes {len(imported.questions):,} drafts, and {_MAX_DRAFTS} is the most. "
            f"Ask the user to import the file at {link('/import')}, or to run `assay import FILE --out DIR`."
        )
    batch_id, source = uuid4().hex, Source(kind="upload", note=cut(file_name))
    for question in imported.questions:
        await assay.drafts.create(user, NewDraft(question, source=source, batch_id=batch_id))
    if imported.recorded:
        imported.report.notes.append(f"Drafts hold no recorded answers. To grade those, use {link('/import')}.")
    kept = {"drafts": len(imported.questions), "review_url": link(f"/drafts?batch={batch_id}")}
    return _briefly(imported.report).model_copy(update=kept)


def _briefly(report: Report) -> Imported:
    samples = [
        one.model_copy(update={"prompt": cut(one.prompt), "expected": cut(one.expected)}) for one in report.samples
    ]
    short = report.model_copy(update={"skipped": report.skipped[:_LISTED], "samples": samples})
    return Imported(report=short, skipped_count=len(report.skipped))


async def draft_questions(
    file_name: str, content: Content, count: int = 10, guidance: Guidance = "", model_name: str | None = None
) -> Batch:
    """Pays a model of the settings to write private drafts about a Markdown, text or CSV document. Poll get_drafts."""
    assay, user = caller()
    request = BatchRequest(count=count, guidance=guidance, model_name=model_name)
    return Batch.of(await assay.documents.start(user, {file_name: BytesIO(content.encode())}, request))


async def get_drafts(
    batch_id: str, wait_seconds: Annotated[float, Field(ge=0, le=50)] = 0, offset: Offset = 0, limit: Limit = _LISTED
) -> Batch:
    """What draft_questions has written, each with the passage that it rests on. It can wait for the batch to end."""
    assay, user = caller()
    return Batch.of(await assay.documents.get(user, batch_id, wait_seconds), offset, limit)


def add_to(server: MCPServer[None]) -> None:
    add_tools(server, READS, search_questions, get_drafts)
    add_tools(server, ADDS, import_dataset)
    add_tools(server, SPENDS, draft_questions)
