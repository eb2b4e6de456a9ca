"""The caller's account and API tokens, and the accounts that an admin keeps."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from assay_core.browsers import address
from control_plane.accounts import NewToken, NewUser, TokenView, UserChange, UserView
from control_plane.api.dependencies import COOKIE, Assay, SignedIn, set_cookie
from control_plane.campaigns.models import Label

router = APIRouter(tags=["accounts"])


class TokenRequest(BaseModel):
    name: Label = "API token"


class PasswordChange(BaseModel):
    current: str = ""
    new: str


@router.get("/me")
async def me(assay: Assay, user: SignedIn) -> UserView:
    return await assay.accounts.me(user)


@router.put("/me/password", status_code=204)
async def change_password(
    assay: Assay, user: SignedIn, change: PasswordChange, request: Request, response: Response
) -> None:
    """Signs the user's other browsers out. API tokens stay valid."""
    secret = await assay.accounts.change_password(user, change.current, change.new, address(request))
    if COOKIE in request.cookies:
        set_cookie(request, response, secret)


@router.get("/tokens")
async def tokens(assay: Assay, user: SignedIn) -> dict[str, list[TokenView]]:
    return {"tokens": await assay.accounts.tokens(user)}


@router.post("/tokens", status_code=201)
async def create_token(assay: Assay, user: SignedIn, request: TokenRequest) -> NewToken:
    """The token is shown once. Only its hash is kept."""
    return await assay.accounts.create_token(user, request.name)


@router.delete("/tokens/{token_id}", status_code=204)
async def revoke_token(assay: Assay, user: SignedIn, token_id: str) -> None:
    await assay.accounts.revoke(user, token_id)


@router.get("/users")
async def users(assay: Assay, user: SignedIn) -> dict[str, list[UserView]]:
    return {"users": await assay.accounts.users(user)}


@router.post("/users", status_code=201)
async def add_user(assay: Assay, user: SignedIn, request: NewUser) -> UserView:
    return await assay.accounts.add_user(user, request)


@router.patch("/users/{name}")
async def change_user(assay: Assay, user: SignedIn, name: str, change: UserChange) -> UserView:
    return await assay.accounts.change_user(user, name, change)
