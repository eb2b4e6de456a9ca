"""What every page is rendered with."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from assay_core.errors import AssayError
from assay_core.pages import Templates
from assay_core.paging import link_to
from bench_server.pages.visitors import Anyone

_templates = Templates()
_templates.environment.filters |= {
    "points": lambda points: f"{points:,.2f}".rstrip("0").rstrip("."),
}


@dataclass
class _Screen:
    request: Request
    visitor: Anyone

    def show(self, template: str, /, error: AssayError | None = None, **values: Any) -> HTMLResponse:
        return _templates.page(
            f"bench/{template}.html",
            error.status_code if error else 200,
            error=error,
            visitor=self.visitor,
            request=self.request,
            options=self.request.app.state.services.options,
            link=partial(link_to, self.request),
            **values,
        )


async def screen_for(request: Request, visitor: Anyone) -> _Screen:
    return _Screen(request, visitor)


Screen = Annotated[_Screen, Depends(screen_for)]
