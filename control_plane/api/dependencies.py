from typing import Annotated

from fastapi import Depends, Query, Request, Response, Security
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from assay_core import browsers
from assay_core.errors import Forbidden
from control_plane.accounts import BROWSER_SECONDS, User
from control_plane.services import Services

COOKIE = "assay_session"

_bearer = HTTPBearer(auto_error=False)


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Assay = Annotated[Services, Depends(_services)]


async def signed_in_user(
    assay: Assay,
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Security(_bearer)],
    user_id: str | None = None,
) -> User:
    request.state.token = bearer.credentials if bearer else request.cookies.get(COOKIE)
    user = await assay.accounts.identify(request.state.token)
    if not bearer:
        await browsers.require_same_origin(request)
    if user_id and user_id != user.user_id:
        raise Forbidden(f"You are signed in as {user.user_id}. Leave user_id out, or give that one.")
    return user


def set_cookie(request: Request, response: Response, secret: str) -> None:
    browsers.set_cookie(request, response, COOKIE, secret, BROWSER_SECONDS)


Wait = Annotated[float, Query(ge=0, le=60)]
SignedIn = Annotated[User, Depends(signed_in_user)]
