"""Pages of a long list, and links between them."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import Depends, Query, Request


@dataclass(frozen=True)
class Paging:
    page: int
    limit: int = 50

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.limit


async def _paging(page: Annotated[int, Query(ge=1, le=10**6)] = 1) -> Paging:
    return Paging(page)


Paged = Annotated[Paging, Depends(_paging)]


def link_to(request: Request, /, **changes: object) -> str:
    """This page with some parameters changed. Unless one of them is `page`, it starts at the first."""
    kept = [pair for pair in request.query_params.multi_items() if pair[0] not in {"page", "live", *changes}]
    query = urlencode([pair for pair in [*kept, *changes.items()] if pair[1]], doseq=True)
    return quote(request.scope["path"]) + (f"?{query}" if query else "")
