"""What the server is, and how to get a token."""

from typing import Any

from fastapi import APIRouter, Request

from assay_core.protocol import ServerInfo
from bench_server.api.dependencies import Bench
from bench_server.tokens import IssuedToken

router = APIRouter(tags=["server"])


@router.get("/")
async def info(bench: Bench, request: Request) -> ServerInfo:
    return ServerInfo(
        api="mat-bench",
        version=request.app.version,
        token_registration=bench.options.allow_token_registration,
        extensions=True,
    )


@router.get("/openapi.json", include_in_schema=False)
async def openapi(request: Request) -> Any:
    return request.app.openapi()


@router.post("/token")
async def register_token(bench: Bench) -> IssuedToken:
    """Needs `--allow-token-registration`."""
    return await bench.tokens.register()
