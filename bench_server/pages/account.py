"""Registering, signing in and out, and a visitor's tokens and sessions."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from assay_core.browsers import address, local_path
from assay_core.errors import AssayError
from assay_core.paging import Paged, Paging
from bench_server.accounts import Credentials, Visitor
from bench_server.api.dependencies import Bench
from bench_server.pages.screen import Screen
from bench_server.pages.visitors import SignedIn, set_cookie, sign_out
from bench_server.tokens import TokenRequest

router = APIRouter()

CredentialsForm = Annotated[Credentials, Form()]


@router.get("/login")
async def login_form(screen: Screen) -> Response:
    return screen.show("login", username="")


@router.post("/login")
async def login(bench: Bench, screen: Screen, credentials: CredentialsForm) -> Response:
    return await _admit(screen, "login", bench.accounts.sign_in, credentials)


@router.get("/register")
async def register_form(screen: Screen) -> Response:
    return screen.show("register", username="")


@router.post("/register")
async def register(bench: Bench, screen: Screen, credentials: CredentialsForm) -> Response:
    return await _admit(screen, "register", bench.accounts.register, credentials)


async def _admit(
    screen: Screen, form: str, check: Callable[[Credentials, str], Awaitable[str]], credentials: Credentials
) -> Response:
    try:
        secret = await check(credentials, address(screen.request))
    except AssayError as error:
        return screen.show(form, error, username=credentials.username)
    target = screen.request.query_params.get("next", "")
    response = RedirectResponse(local_path(target, "/tokens"), 303)
    set_cookie(screen.request, response, secret)
    return response


@router.post("/logout")
async def logout(bench: Bench, request: Request) -> Response:
    response = RedirectResponse("/", 303)
    await sign_out(bench, request, response)
    return response


@router.get("/tokens")
async def tokens(bench: Bench, screen: Screen, visitor: SignedIn, paging: Paged) -> Response:
    return await _tokens_page(bench, screen, visitor, paging, issued=None)


@router.post("/tokens")
async def issue_token(
    bench: Bench, screen: Screen, visitor: SignedIn, paging: Paged, request: Annotated[TokenRequest, Form()]
) -> Response:
    """No redirect follows, since the token can be shown only in this reply."""
    try:
        issued = await bench.accounts.issue_token(visitor, request)
    except AssayError as error:
        return await _tokens_page(bench, screen, visitor, paging, issued=None, error=error)
    return await _tokens_page(bench, screen, visitor, paging, issued=issued)


async def _tokens_page(bench: Bench, screen: Screen, visitor: Visitor, paging: Paging, **outcome: Any) -> Response:
    sessions, total = await bench.history.sessions(visitor, paging.offset, paging.limit)
    return screen.show(
        "tokens",
        tokens=await bench.tokens.managed_by(visitor.holder),
        may_issue=bench.accounts.may_issue_tokens(visitor),
        sessions=sessions,
        total=total,
        paging=paging,
        **outcome,
    )


@router.post("/tokens/{token_id}/revoke")
async def revoke_token(bench: Bench, visitor: SignedIn, token_id: str) -> Response:
    await bench.tokens.revoke(visitor.holder, token_id)
    return RedirectResponse("/tokens", 303)


@router.get("/sessions/{session_id}")
async def session_page(bench: Bench, screen: Screen, visitor: SignedIn, paging: Paged, session_id: str) -> Response:
    session, submissions = await bench.history.session(visitor, session_id, paging.offset, paging.limit)
    return screen.show("session", session=session, submissions=submissions, paging=paging)
