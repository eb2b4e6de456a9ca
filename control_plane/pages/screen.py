"""What every page is rendered with."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from assay_core.pages import Templates
from assay_core.paging import link_to
from control_plane.accounts import User
from control_plane.api.dependencies import Assay, SignedIn
from control_plane.services import Services


@cache
def templates() -> Templates:
    made = Templates()
    # Globals, since a block that is rendered alone does not see its template's imports.
    for name, file in (("ui", "ui.html"), ("parts", "assay/_parts.html"), ("records", "assay/_records.html")):
        made.environment.globals[name] = made.environment.get_template(file).module
    return made


def surroundings(request: Request, user: User | None) -> dict[str, Any]:
    return {"request": request, "user": user, "link": partial(link_to, request)}


def page(request: Request, user: User | None, template: str, status_code: int = 200, /, **values: Any) -> HTMLResponse:
    return templates().page(f"assay/{template}.html", status_code, **surroundings(request, user) | values)


@dataclass(frozen=True)
class _Screen:
    request: Request
    user: User
    assay: Services

    def show(self, template: str, /, **values: Any) -> HTMLResponse:
        return page(self.request, self.user, template, **values)


async def _screen(request: Request, user: SignedIn, assay: Assay) -> _Screen:
    return _Screen(request, user, assay)


Screen = Annotated[_Screen, Depends(_screen)]
