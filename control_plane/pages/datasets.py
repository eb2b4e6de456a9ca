"""The page that imports a data set."""

from fastapi import APIRouter, Response

from assay_core.question import Domain
from control_plane.datasets.table import MAX_FILE_BYTES, MAX_ROWS
from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/import")
async def import_page(screen: Screen) -> Response:
    return screen.show("import", domains=[one.value for one in Domain], max_bytes=MAX_FILE_BYTES, max_rows=MAX_ROWS)
