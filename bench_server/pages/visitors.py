"""The cookie that says who is at the browser."""

from typing import Annotated

from fastapi import Depends, Request, Response

from assay_core import browsers
from assay_core.errors import NotSignedIn
from bench_server.accounts import SIGN_IN_SECONDS, Visitor
from bench_server.api.dependencies import Bench

COOKIE = "mat_bench_session"


async def find_visitor(bench: Bench, request: Request) -> Visitor | None:
    return await bench.accounts.visitor(request.cookies.get(COOKIE))


Anyone = Annotated[Visitor | None, Depends(find_visitor)]


async def require_visitor(visitor: Anyone) -> Visitor:
    if not visitor:
        raise NotSignedIn("Sign in first.")
    return visitor


SignedIn = Annotated[Visitor, Depends(require_visitor)]


def set_cookie(request: Request, response: Response, secret: str) -> None:
    browsers.set_cookie(request, response, COOKIE, secret, SIGN_IN_SECONDS)


async def sign_out(bench: Bench, request: Request, response: Response) -> None:
    await bench.accounts.sign_out(request.cookies.get(COOKIE))
    response.delete_cookie(COOKIE)
