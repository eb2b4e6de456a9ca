"""What the server is, and how to get a token."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from assay_core.protocol import ServerInfo
from bench_server.api.dependencies import Bench
from bench_server.question_schema import json_schema
from bench_server.tokens import IssuedToken

router = APIRouter(tags=["server"])
extensions = APIRouter(tags=["server"])


@router.get("/")
async def info(bench: Bench, request: Request) -> ServerInfo:
    extended = not bench.options.original_routes_only
    return ServerInfo(
        api="mat-bench",
        version=request.app.version,
        token_registration=bench.options.allow_token_registration,
        extensions=extended,
        judges=[judge.name for judge in bench.options.judges] if extended else None,
    )


@router.get("/guide", response_class=PlainTextResponse)
async def guide() -> str:
    return Path(__file__).with_name("guide.txt").read_text(encoding="utf-8")


@extensions.get("/question.schema.json")
async def question_schema() -> dict[str, Any]:
    """The JSON Schema of `question.yaml`, for editors."""
    return json_schema()


@router.get("/openapi.json", include_in_schema=False)
async def openapi(request: Request) -> Any:
    return request.app.openapi()


@router.post("/token")
async def register_token(bench: Bench) -> IssuedToken:
    """Needs `--allow-token-registration`."""
    return await bench.tokens.register()
