from typing import Annotated

from fastapi import Depends, Request, Security
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from assay_core.errors import Forbidden
from control_plane.accounts import User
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
    user = await assay.accounts.identify(bearer.credentials if bearer else request.cookies.get(COOKIE))
    if not bearer and request.method not in {"GET", "HEAD"}:
        _require_same_origin(request)
    if user_id and user_id != user.user_id:
        raise Forbidden(f"You are signed in as {user.user_id}. Leave user_id out, or give that one.")
    return user


def _require_same_origin(request: Request) -> None:
    """A browser sends our cookie from any page on this host, whatever its port."""
    origin = request.headers.get("origin")
    if origin and origin.partition("://")[2] != request.headers.get("host"):
        raise Forbidden("A page of another site cannot change anything here.")


SignedIn = Annotated[User, Depends(signed_in_user)]
