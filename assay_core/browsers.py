"""What both servers do for a browser: guard its cookie, and show it errors as pages."""

import re
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from assay_core.errors import AssayError, Forbidden, InvalidInput, NotSignedIn
from assay_core.paging import link_to
from assay_core.validation import describe_errors

_ANSWERS_IN_JSON = re.compile(r"/(bench|api|mcp)(/|$)")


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


def address(request: Request) -> str:
    return request.client.host if request.client else ""


def set_cookie(request: Request, response: Response, name: str, secret: str, seconds: int) -> None:
    secure = request.url.scheme == "https"
    response.set_cookie(name, secret, max_age=seconds, httponly=True, samesite="lax", secure=secure)


def show_errors_as_pages(app: FastAPI, show: Callable[[Request, AssayError], Awaitable[Response]]) -> None:
    def wrap(as_json: Any) -> Any:
        async def handle(request: Request, error: Exception) -> Any:
            if _ANSWERS_IN_JSON.match(request.scope["path"]):
                return await as_json(request, error)
            if isinstance(error, NotSignedIn):
                back = f"?{urlencode({'next': link_to(request, page=request.query_params.get('page'))})}"
                return RedirectResponse(f"/login{back if request.method == 'GET' else ''}", 303)
            return await show(request, _readable(error))

        return handle

    for kind in (AssayError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, wrap(app.exception_handlers[kind]))


def _readable(error: Exception) -> AssayError:
    if isinstance(error, RequestValidationError):
        return InvalidInput(f"{describe_errors(error.errors())}.")
    if isinstance(error, HTTPException):
        readable = AssayError("There is no such page." if error.status_code == 404 else error.detail)
        readable.status_code = error.status_code
        return readable
    assert isinstance(error, AssayError)
    return error


def local_path(target: str, default: str = "/") -> str:
    """Where to go after signing in: `target`, unless it would leave this site."""
    # A browser reads a backslash as a slash and drops tabs and line breaks, so either could begin another host.
    return target if re.fullmatch(r"/(?![/\\])[!-~]*", target) else default
