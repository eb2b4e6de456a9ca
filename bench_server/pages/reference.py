"""`/bench/docs`: the OpenAPI description as a page that loads nothing from elsewhere."""

import json
from typing import Any

from fastapi import APIRouter, Response

from bench_server.pages.screen import Screen

router = APIRouter()

_CONSTRAINTS = {"minimum": "at least", "maximum": "at most", "default": "default"}


@router.get("/docs", include_in_schema=False)
async def docs(screen: Screen) -> Response:
    description = screen.request.app.openapi()
    groups: dict[str, list[dict[str, Any]]] = {}
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            group = groups.setdefault(operation.get("tags", ["other"])[0], [])
            group.append({**operation, "method": method.upper(), "path": path})
    objects = description["components"]["schemas"]
    return screen.show("docs", groups=dict(sorted(groups.items())), objects=objects, constraints=_constraints)


def _constraints(schema: dict[str, Any]) -> str:
    return ", ".join(
        f"{words} {json.dumps(part[key]).removesuffix('.0')}"
        for key, words in _CONSTRAINTS.items()
        for part in [schema, *schema.get("anyOf", [])]
        if key in part
    )
