"""The routes behind the original's pages. Like the pages, they know a visitor by the cookie."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel

from assay_core.browsers import address
from assay_core.forms import MAX_FORM_BYTES
from assay_core.protocol import CatalogQuery, QuestionSummary
from bench_server.accounts import Credentials
from bench_server.api.dependencies import Bench
from bench_server.history import OwnSession, Submitted
from bench_server.leaderboard import QuestionScore, Standing
from bench_server.overview import Overview, overview
from bench_server.pages.questions import publish_form
from bench_server.pages.visitors import Anyone, SignedIn, require_visitor, set_cookie, sign_out
from bench_server.preview import Preview, preview
from bench_server.tokens import NamedToken, TokenInfo, TokenRequest


async def _never_cached(response: Response) -> None:
    response.headers["Cache-Control"] = "no-store"


router = APIRouter(prefix="/api", dependencies=[Depends(_never_cached)])

Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=10_000)]


class Me(BaseModel):
    username: str
    has_account: bool


@router.get("/config")
async def config(bench: Bench) -> Overview:
    return await overview(bench)


@router.get("/questions")
async def questions(bench: Bench, query: Annotated[CatalogQuery, Query()]) -> list[QuestionSummary]:
    return bench.catalog.search(query).questions


@router.post("/questions/upload", status_code=201, max_body_size=MAX_FORM_BYTES)
async def upload(bench: Bench, visitor: SignedIn, request: Request) -> QuestionSummary:
    return await publish_form(bench, visitor, request)


@router.get("/questions/{question_id}")
async def question(bench: Bench, visitor: Anyone, question_id: str) -> Preview:
    return preview(bench.catalog.get(question_id), visitor)


@router.get("/leaderboard")
async def leaderboard(bench: Bench, bank_id: str = "", offset: Offset = 0, limit: Limit = 1000) -> list[Standing]:
    return (await bench.leaderboard.standings(bank_id))[offset:][:limit]


# Model names hold slashes, and an agent may go by its model's name.
@router.get("/leaderboard/{agent:path}/questions")
async def agent_questions(
    bench: Bench, agent: str, bank_id: str = "", offset: Offset = 0, limit: Limit = 1000
) -> list[QuestionScore]:
    return (await bench.leaderboard.agent(bank_id, agent, offset, limit))[1]


@router.get("/leaderboard/{agent:path}/questions/{question_id}")
async def agent_submissions(
    bench: Bench, visitor: Anyone, agent: str, question_id: str, bank_id: str = ""
) -> list[Submitted]:
    return (await bench.leaderboard.submissions(visitor, bank_id, agent, question_id))[1]


@router.get("/tokens")
async def tokens(bench: Bench, visitor: SignedIn) -> list[TokenInfo]:
    return await bench.tokens.managed_by(visitor.holder)


@router.post("/tokens")
async def issue_token(bench: Bench, visitor: SignedIn, request: TokenRequest) -> NamedToken:
    return await bench.accounts.issue_token(visitor, request)


@router.delete("/tokens/{token_id}", status_code=204)
async def revoke_token(bench: Bench, visitor: SignedIn, token_id: str) -> None:
    await bench.tokens.revoke(visitor.holder, token_id)


@router.get("/sessions")
async def sessions(bench: Bench, visitor: SignedIn, offset: Offset = 0, limit: Limit = 1000) -> list[OwnSession]:
    return (await bench.history.sessions(visitor, offset, limit))[0]


@router.get("/sessions/{session_id}/questions")
async def session_questions(
    bench: Bench, visitor: SignedIn, session_id: str, offset: Offset = 0, limit: Limit = 1000
) -> list[Submitted]:
    return (await bench.history.session(visitor, session_id, offset, limit))[1]


@router.post("/auth/register")
async def register(bench: Bench, request: Request, response: Response, credentials: Credentials) -> Me:
    return await _admit(bench, request, response, await bench.accounts.register(credentials, address(request)))


@router.post("/auth/login")
async def login(bench: Bench, request: Request, response: Response, credentials: Credentials) -> Me:
    return await _admit(bench, request, response, await bench.accounts.sign_in(credentials, address(request)))


async def _admit(bench: Bench, request: Request, response: Response, secret: str) -> Me:
    set_cookie(request, response, secret)
    return await me(await require_visitor(await bench.accounts.visitor(secret)))


@router.post("/auth/logout")
async def logout(bench: Bench, request: Request, response: Response) -> dict[str, bool]:
    await sign_out(bench, request, response)
    return {"ok": True}


@router.get("/auth/me")
async def me(visitor: SignedIn) -> Me:
    return Me(username=visitor.name, has_account=visitor.has_account)
