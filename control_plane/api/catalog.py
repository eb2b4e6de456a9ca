"""The benchmark server's catalog."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from assay_core.errors import TooLarge
from assay_core.protocol import CatalogPage, CatalogQuery, QuestionPreview
from assay_core.submission import MAX_ARTIFACT_BYTES
from control_plane.api.dependencies import Assay
from control_plane.api.records import download
from control_plane.records.structures import StructureView

router = APIRouter(prefix="/evaluations", tags=["catalog"])


class PagedQuery(CatalogQuery):
    limit: int = Field(default=500, ge=1, le=500)


@router.get("/catalog")
async def catalog(assay: Assay, query: Annotated[PagedQuery, Query()]) -> CatalogPage:
    return await assay.catalog.search(query)


@router.get("/catalog/ids")
async def matching_ids(assay: Assay, query: Annotated[CatalogQuery, Query()]) -> dict[str, list[str]]:
    """Every match, whatever `offset` and `limit` say."""
    return {"question_ids": await assay.catalog.matching_ids(query)}


@router.get("/questions/{question_id}")
async def question(assay: Assay, question_id: str) -> QuestionPreview:
    return await assay.catalog.question(question_id)


@router.get("/questions/{question_id}/files/{path:path}")
async def input_file(assay: Assay, question_id: str, path: str) -> StreamingResponse:
    content = await assay.catalog.input_file(question_id, path, MAX_ARTIFACT_BYTES + 1)
    if len(content) > MAX_ARTIFACT_BYTES:
        raise TooLarge(f"{path} is over {MAX_ARTIFACT_BYTES // 2**20} MiB. Get it from the benchmark server.")
    return download(iter([content]), path)


@router.get("/questions/{question_id}/structures/{path:path}")
async def input_structure(assay: Assay, question_id: str, path: str) -> StructureView:
    return await assay.structures.read(path, await assay.catalog.input_file(question_id, path, MAX_ARTIFACT_BYTES + 1))
