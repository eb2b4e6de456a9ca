"""The cookie that says who is at the browser, and the guard that goes with it."""

from typing import Annotated

from fastapi import Depends, Request, Response

from assay_core.errors import Forbidden, NotSignedIn
from bench_server.accounts import SIGN_IN_SECONDS, Visitor
from bench_server.api.dependencies import Bench

COOKIE = "mat_bench_session"


async def require_same_origin(request: Request) -> None:
    """SameSite is not enough: it lets in other ports of this host, and a forged sign-in needs no cookie."""
    if request.method in {"GET", "HEAD"}:
        return
    # Browsers send this header only over HTTPS and to localhost. It survives a proxy that rewrites Host.
    if site := request.headers.get("sec-fetch-site"):
        foreign = site not in {"same-origin", "none"}
    else:
        origin = request.headers.get("origin")
        foreign = origin is not None and origin.partition("://")[2] != request.headers.get("host")
    if foreign:
        raise Forbidden("A page of another site cannot change anything here.")


async def find_visitor(bench: Bench, request: Request) -> Visitor | None:
    return await bench.accounts.visitor(request.cookies.get(COOKIE))


Anyone = Annotated[Visitor | None, Depends(find_visitor)]


async def require_visitor(visitor: Anyone) -> Visitor:
    if not visitor:
        raise NotSignedIn("Sign in first.")
    return visitor


SignedIn = Annotated[Visitor, Depends(require_visitor)]


def address(request: Request) -> str:
    return request.client.host if request.client else ""


def set_cookie(request: Request, response: Response, secret: str) -> None:
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, secret, max_age=SIGN_IN_SECONDS, httponly=True, samesite="lax", secure=secure)


async def sign_out(bench: Bench, request: Request, response: Response) -> None:
    await bench.accounts.sign_out(request.cookies.get(COOKIE))
    response.delete_cookie(COOKIE)
