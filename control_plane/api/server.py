"""The server itself."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel

from control_plane.api.dependencies import Assay

public_router = APIRouter(tags=["server"])
router = APIRouter(tags=["server"])


class ServerView(BaseModel):
    max_concurrency: int
    # Null for the local benchmark server.
    benchmark_url: str | None


@public_router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/server")
async def server(assay: Assay) -> ServerView:
    return ServerView(max_concurrency=assay.scheduler.max_concurrency, benchmark_url=assay.link.configured_url)


@router.get("/openapi.json", include_in_schema=False)
async def openapi(request: Request) -> Any:
    return request.app.openapi()
