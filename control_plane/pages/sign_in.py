"""Signing in and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from assay_core.browsers import address, local_path
from assay_core.errors import AssayError, NotSignedIn
from control_plane.api.dependencies import COOKIE, Assay, set_cookie
from control_plane.pages.screen import page

router = APIRouter()


@router.get("/login")
async def login_form(assay: Assay, request: Request, token: str | None = None, next: str = "/") -> Response:
    if token is None:
        return _form(request, next)
    try:
        return _admit(request, await assay.accounts.follow_link(token), next)
    except NotSignedIn as error:
        return _form(request, next, error)


@router.post("/login")
async def login(
    assay: Assay, request: Request, name: Annotated[str, Form()], password: Annotated[str, Form()], next: str = "/"
) -> Response:
    try:
        return _admit(request, await assay.accounts.sign_in(name, password, address(request)), next)
    except AssayError as error:
        return _form(request, next, error, name)


@router.post("/logout")
async def logout(assay: Assay, request: Request) -> Response:
    await assay.accounts.sign_out(request.cookies.get(COOKIE, ""))
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response


def _form(request: Request, target: str, error: AssayError | None = None, name: str = "") -> Response:
    return page(request, None, "login", error.status_code if error else 200, error=error, name=name, next=target)


def _admit(request: Request, secret: str, target: str) -> Response:
    response = RedirectResponse(local_path(target), 303)
    set_cookie(request, response, secret)
    return response
