"""The public catalog."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse

from assay_core.protocol import CatalogPage, CatalogQuery, QuestionPreview, QuestionSummary
from bench_server.api.dependencies import Bench, Caller
from bench_server.session_only import OpenedQuestion

router = APIRouter(tags=["questions"])
extensions = APIRouter(tags=["questions"])


class QuestionsQuery(CatalogQuery):
    paged: bool = False


@router.get("/questions")
async def questions(bench: Bench, query: Annotated[QuestionsQuery, Query()]) -> list[QuestionSummary] | CatalogPage:
    """A bare array sorted by id or, with `paged=true`, a page with the total and facets."""
    paged = query.paged and not bench.options.original_routes_only
    page = bench.catalog.search(query, with_facets=paged)
    return page if paged else page.questions


@router.get("/questions/{question_id}")
async def open_question(bench: Bench, question_id: str, session_id: str) -> OpenedQuestion:
    """The prompt, for a session-only submission. The first call starts the question's clock."""
    return await bench.session_only.open_question(session_id, question_id)


@extensions.get("/questions/{question_id}/preview")
async def preview(bench: Bench, _caller: Caller, question_id: str) -> QuestionPreview:
    """The prompt and the names of the inputs, for choosing questions. No clock starts."""
    entry = bench.catalog.get(question_id)
    prompt = entry.frozen.question.human_prompt_seed
    return QuestionPreview(
        **dict(entry.summary), prompt=prompt, turns=entry.frozen.question.turns, data_files=entry.frozen.data_files
    )


@router.get("/questions/{question_id}/data/{name:path}", response_class=FileResponse)
async def data_file(bench: Bench, question_id: str, name: str) -> FileResponse:
    """A declared data file as the catalog has it now, by its path, key or file name."""
    return download(bench.blobs.path(bench.catalog.get(question_id).frozen.data_blob(name)))


def download(blob: Path) -> FileResponse:
    """Bytes that a browser never renders, whatever a bank's author put in them."""
    return FileResponse(blob, media_type="application/octet-stream", headers={"X-Content-Type-Options": "nosniff"})
