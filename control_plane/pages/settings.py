"""The server's settings, and a user's own account."""

from fastapi import APIRouter, Response

from control_plane.pages.screen import Screen

router = APIRouter()


@router.get("/settings")
async def settings(screen: Screen) -> Response:
    return screen.show("settings", settings=screen.assay.setup.view(screen.user))


@router.get("/people")
async def people(screen: Screen) -> Response:
    return screen.show("people", people=await screen.assay.accounts.users(screen.user))


@router.get("/account")
async def account(screen: Screen) -> Response:
    accounts = screen.assay.accounts
    return screen.show("account", me=await accounts.me(screen.user), tokens=await accounts.tokens(screen.user))
