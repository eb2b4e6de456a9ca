"""The part of EvalHub's REST API that its SDK, its CLI and its MCP server use, with its pages and its errors."""

from collections.abc import Callable, Coroutine, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import uuid4

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel

from assay_core.errors import AssayError
from assay_core.validation import describe_errors
from control_plane.api.dependencies import Assay, SignedIn
from control_plane.evalhub.jobs import JobQuery
from control_plane.evalhub.models import Submission, on_wire
from control_plane.evalhub.planning import UnknownReference
from control_plane.evalhub.standing import log_lines

_CODES = {
    400: "request_validation_failed",
    401: "unauthorized",
    403: "forbidden",
    404: "resource_not_found",
    409: "job_can_not_be_updated",
}


def _refusal(error: AssayError | RequestValidationError) -> tuple[int, str, str]:
    if isinstance(error, UnknownReference):
        return 400, "resource_does_not_exist", str(error)
    if isinstance(error, AssayError):
        status = 400 if error.status_code == 422 else error.status_code
        return status, _CODES.get(status, "service_unavailable"), str(error)
    first, message = error.errors()[0], f"{describe_errors(error.errors()[:5])}."
    if first["type"] == "json_invalid":
        return 400, "invalid_json_request", "The body is not JSON."
    return 400, "query_parameter_invalid" if first["loc"][0] == "query" else _CODES[400], message


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def with_evalhub_errors(request: Request) -> Response:
            try:
                return await handle(request)
            except (AssayError, RequestValidationError) as error:
                status, code, message = _refusal(error)
                trace = request.headers.get("x-global-transaction-id") or uuid4().hex
                return JSONResponse({"message_code": code, "message": message, "trace": trace}, status)

        return with_evalhub_errors


router = APIRouter(prefix="/api/v1", tags=["evalhub"], route_class=_Route)

Limit = Annotated[int | None, Query(ge=1)]
Offset = Annotated[int, Query(ge=0)]


def _page(request: Request, items: Sequence[BaseModel], total: int, offset: int, limit: int) -> dict[str, Any]:
    def link(start: int) -> dict[str, str]:
        url = request.url.include_query_params(offset=start, limit=limit)
        return {"href": f"{url.path}?{url.query}"}

    page = {"total_count": total, "items": list(map(on_wire, items)), "limit": limit, "first": link(0)}
    return page | ({"next": link(offset + limit)} if offset + limit < total else {})


def _whole(request: Request, items: Sequence[BaseModel], offset: int, limit: int | None) -> dict[str, Any]:
    # The SDK sends no limit and never follows `next`.
    return _page(request, items[offset:][:limit], len(items), offset, limit or len(items) or 1)


@router.get("/health", include_in_schema=False)
async def health() -> dict[str, str]:
    return {"status": "healthy", "timestamp": datetime.now(UTC).isoformat()}


@router.get("/evaluations/providers")
async def providers(
    assay: Assay, user: SignedIn, request: Request, offset: Offset = 0, limit: Limit = None
) -> dict[str, Any]:
    return _whole(request, list((await assay.jobs.directory(user)).providers.values()), offset, limit)


@router.get("/evaluations/providers/{provider_id}")
async def provider(assay: Assay, user: SignedIn, provider_id: str) -> dict[str, Any]:
    return on_wire((await assay.jobs.directory(user)).provider(provider_id))


@router.get("/evaluations/collections")
async def collections(
    assay: Assay, user: SignedIn, request: Request, offset: Offset = 0, limit: Limit = None
) -> dict[str, Any]:
    return _whole(request, list((await assay.jobs.directory(user)).collections.values()), offset, limit)


@router.get("/evaluations/collections/{collection_id}")
async def collection(assay: Assay, user: SignedIn, collection_id: str) -> dict[str, Any]:
    return on_wire((await assay.jobs.directory(user)).collection(collection_id))


@router.post("/evaluations/jobs", status_code=202)
async def submit(assay: Assay, user: SignedIn, submission: Submission) -> dict[str, Any]:
    """Safe to repeat: until a request names the job's id, an equal submission gets the same job."""
    return on_wire(await assay.jobs.submit(user, submission))


@router.get("/evaluations/jobs")
async def jobs(assay: Assay, user: SignedIn, request: Request, query: Annotated[JobQuery, Query()]) -> dict[str, Any]:
    return _page(request, *await assay.jobs.search(user, query), query.offset, query.limit)


@router.get("/evaluations/jobs/{job_id}")
async def job(assay: Assay, user: SignedIn, job_id: str) -> dict[str, Any]:
    return on_wire(await assay.jobs.get(user, job_id))


@router.delete("/evaluations/jobs/{job_id}", status_code=204)
async def cancel(assay: Assay, user: SignedIn, job_id: str, hard_delete: bool = False) -> None:
    """With `hard_delete`, also erases the job and its campaigns."""
    await (assay.jobs.erase if hard_delete else assay.jobs.cancel)(user, job_id)


@router.get("/evaluations/jobs/{job_id}/logs", response_class=PlainTextResponse)
async def logs(assay: Assay, user: SignedIn, job_id: str, tail_lines: int = 0) -> str:
    lines = log_lines(await assay.jobs.get(user, job_id))
    return "".join(lines[-tail_lines:] if tail_lines > 0 else lines)
