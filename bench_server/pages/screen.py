"""What every page is rendered with."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse

from assay_core.errors import AssayError
from assay_core.pages import Templates
from bench_server.pages.visitors import Anyone

PAGE_SIZE = 50

_templates = Templates()
_templates.environment.filters |= {
    "segment": partial(quote, safe=""),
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
            link=self.link,
            **values,
        )

    def link(self, **changes: object) -> str:
        """This page with some parameters changed. Unless one of them is `page`, it starts at the first."""
        kept = [pair for pair in self.request.query_params.multi_items() if pair[0] not in {"page", *changes}]
        query = urlencode([pair for pair in [*kept, *changes.items()] if pair[1]], doseq=True)
        return quote(self.request.scope["path"]) + (f"?{query}" if query else "")


async def screen_for(request: Request, visitor: Anyone) -> _Screen:
    return _Screen(request, visitor)


Screen = Annotated[_Screen, Depends(screen_for)]


@dataclass(frozen=True)
class Paging:
    page: int
    limit: int = PAGE_SIZE

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.limit


async def _paging(page: Annotated[int, Query(ge=1, le=10**6)] = 1) -> Paging:
    return Paging(page)


Paged = Annotated[Paging, Depends(_paging)]
