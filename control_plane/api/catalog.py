"""The benchmark server's catalog."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from assay_core.protocol import CatalogPage, CatalogQuery
from control_plane.api.dependencies import Assay

router = APIRouter(prefix="/evaluations", tags=["catalog"])


class PagedQuery(CatalogQuery):
    limit: int = Field(default=500, ge=1, le=500)


@router.get("/catalog")
async def catalog(assay: Assay, query: Annotated[PagedQuery, Query()]) -> CatalogPage:
    bench = await assay.link.connect(assay.link.configured_url, signed_in=False)
    return await bench.catalog(query)
