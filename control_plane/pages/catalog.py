"""The catalog, a question, and question sets."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from assay_core.paging import Paged
from assay_core.protocol import CatalogQuery
from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/catalog")
async def catalog(screen: Screen, paging: Paged, query: Annotated[CatalogQuery, Query()]) -> Response:
    found = await screen.assay.catalog.search(query.model_copy(update={"offset": paging.offset, "limit": paging.limit}))
    # The original server gives no total, so a full page is taken to have another after it.
    seen = paging.offset + len(found.questions)
    total = seen + (len(found.questions) == paging.limit) if found.total is None else found.total
    sets = await screen.assay.question_sets.visible(screen.user)
    return screen.show("catalog", found=found, query=query, paging=paging, total=total, sets=sets)


@router.get("/questions/{question_id}")
async def question(screen: Screen, question_id: str, file: str | None = None) -> Response:
    shown = await screen.assay.catalog.question(question_id)
    path = file or next((data.path for data in shown.data_files), None)
    preview = await screen.assay.catalog.input_preview(question_id, path) if path else None
    return screen.show("question", question=shown, path=path, preview=preview)


@router.get("/sets")
async def question_sets(screen: Screen) -> Response:
    return screen.show("sets", sets=await screen.assay.question_sets.visible(screen.user))


@router.get("/sets/{set_id}")
async def question_set(screen: Screen, set_id: str) -> Response:
    return screen.show("set", chosen=await screen.assay.question_sets.get(screen.user, set_id))
