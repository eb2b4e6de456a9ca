"""The overview, the question browser and the upload form."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic_core import to_json

from assay_core.errors import AssayError
from assay_core.forms import MAX_FORM_BYTES, read_form
from assay_core.paging import Paged
from assay_core.protocol import CatalogQuery, QuestionSummary
from bench_server.accounts import Visitor
from bench_server.api.dependencies import Bench
from bench_server.overview import overview
from bench_server.pages.screen import Screen
from bench_server.pages.visitors import SignedIn
from bench_server.preview import preview
from bench_server.uploads import upload_bank, upload_question

router = APIRouter()


@router.get("/")
async def front_page(bench: Bench, screen: Screen) -> Response:
    return screen.show(
        "overview",
        overview=await overview(bench),
        leaders=(await bench.leaderboard.standings(None))[:5],
        counts=bench.catalog.search(CatalogQuery(limit=1), with_facets=True).facet_counts,
        banks=bench.banks.all(),
    )


@router.get("/questions")
async def browse(bench: Bench, screen: Screen, paging: Paged, query: Annotated[CatalogQuery, Query()]) -> Response:
    query.offset, query.limit = paging.offset, paging.limit
    return screen.show("questions", found=bench.catalog.search(query, with_facets=True), query=query, paging=paging)


@router.get("/questions/{question_id}")
async def question(bench: Bench, screen: Screen, question_id: str) -> Response:
    shown = preview(bench.catalog.get(question_id), screen.visitor)
    references = {
        reference.key: to_json(
            reference.model_dump(exclude={"key"}, exclude_defaults=True), indent=2, bytes_mode="base64"
        ).decode()
        for reference in shown.reference_answers or []
    }
    return screen.show("question", question=shown, references=references)


@router.get("/upload")
async def upload_form(screen: Screen, _: SignedIn) -> Response:
    return screen.show("upload")


@router.post("/upload", max_body_size=MAX_FORM_BYTES)
async def upload(bench: Bench, screen: Screen, visitor: SignedIn) -> Response:
    try:
        published = await publish_form(bench, visitor, screen.request)
    except AssayError as error:
        return screen.show("upload", error)
    return RedirectResponse(f"/questions/{quote(published.id)}", 303)


async def publish_form(bench: Bench, visitor: Visitor, request: Request) -> QuestionSummary:
    bank = await upload_bank(bench.banks, visitor)
    async with read_form(request, "question") as (text, files):
        return await upload_question(bench.banks, bank, text, files)
