"""The `evalhub://` resources, which are the REST objects, and the completion of their arguments."""

import json
import platform
from collections.abc import Awaitable, Callable, Iterable
from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qs, urlsplit

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ResourceError, ResourceNotFoundError
from mcp_types import Completion, CompletionArgument, PromptReference, ResourceTemplateReference
from pydantic import BaseModel

from assay_core.errors import AssayError, NotFound
from control_plane.evalhub.directory import Directory
from control_plane.evalhub.jobs import JobQuery
from control_plane.evalhub.models import State, on_wire
from control_plane.mcp.caller import caller
from control_plane.mcp.prompts import APPLICATIONS
from control_plane.mcp.tools import explaining

_JOBS = 200


def _one(value: BaseModel) -> str:
    return json.dumps(on_wire(value))


def _many(values: Iterable[BaseModel]) -> str:
    return json.dumps(list(map(on_wire, values)))


async def _directory() -> Directory:
    assay, user = caller()
    return await assay.jobs.directory(user)


async def providers() -> str:
    """Every provider, with its benchmarks."""
    return _many((await _directory()).providers.values())


async def provider(id: str) -> str:
    """One provider, with its benchmarks."""
    return _one((await _directory()).provider(id))


async def benchmarks() -> str:
    """The benchmarks of every provider."""
    return _many((await _directory()).benchmarks())


async def labelled_benchmarks(ctx: Context[None, Any], label: str = "") -> str:
    """The benchmarks that have every given label among their tags. `label` may be repeated."""
    # The SDK keeps only the first of a repeated key.
    uri = (ctx.request_context.params or {})["uri"]
    return _many((await _directory()).benchmarks(parse_qs(urlsplit(uri).query).get("label", [])))


async def benchmark(id: str) -> str:
    """One benchmark, with how to read its score."""
    return _one((await _directory()).benchmark(id))


async def collections() -> str:
    """Every collection: benchmarks with weights and a pass threshold."""
    return _many((await _directory()).collections.values())


async def collection(id: str) -> str:
    """One collection."""
    return _one((await _directory()).collection(id))


async def jobs() -> str:
    """Your jobs, the latest first."""
    return await filtered_jobs()


async def filtered_jobs(status: str = "", limit: int = _JOBS, offset: int = 0) -> str:
    """A page of your jobs, perhaps of those in one state."""
    assay, user = caller()
    query = JobQuery.model_validate({"status": status or None, "limit": limit, "offset": offset})
    return _many((await assay.jobs.search(user, query))[0])


async def job(id: str) -> str:
    """One job, with its scores and verdicts."""
    assay, user = caller()
    return _one(await assay.jobs.get(user, id))


async def server_version() -> str:
    """The versions of Assay and of its MCP library."""
    system = {"os": platform.system().lower(), "arch": platform.machine(), "python_version": platform.python_version()}
    return json.dumps(
        {"version": version("assay"), "mcp_library": "mcp", "mcp_library_version": version("mcp"), **system}
    )


_RESOURCES: dict[str, Callable[..., Awaitable[str]]] = {
    "providers": providers,
    "providers/{id}": provider,
    "benchmarks": benchmarks,
    "benchmarks{?label}": labelled_benchmarks,
    "benchmarks/{id}": benchmark,
    "collections": collections,
    "collections/{id}": collection,
    "jobs": jobs,
    "jobs{?status,limit,offset}": filtered_jobs,
    "jobs/{id}": job,
    "server/version": server_version,
}


async def _choices(ref: PromptReference | ResourceTemplateReference, name: str) -> Iterable[str]:
    match name, getattr(ref, "uri", "").removeprefix("evalhub://").partition("/")[0]:
        case "application_type", _:
            return APPLICATIONS
        case "status", _:
            return [state.value for state in State]
        case "label", _:
            return sorted({tag for one in (await _directory()).benchmarks() for tag in one.tags})
        case "id", "providers":
            return (await _directory()).providers
        case "id", "collections":
            return (await _directory()).collections
        case "id", "benchmarks":
            return [one.id for one in (await _directory()).benchmarks()]
        case "id", "jobs":
            assay, user = caller()
            return [one.resource.id for one in (await assay.jobs.search(user, JobQuery()))[0]]
    return []


async def _complete(
    ref: PromptReference | ResourceTemplateReference, argument: CompletionArgument, _: object
) -> Completion:
    found = [value for value in await _choices(ref, argument.name) if value.startswith(argument.value)]
    return Completion(values=found[:100], total=len(found), has_more=len(found) > 100)


def _refusal(error: AssayError) -> Exception:
    return (ResourceNotFoundError if isinstance(error, NotFound) else ResourceError)(str(error))


def add_to(server: MCPServer[None]) -> None:
    for path, read in _RESOURCES.items():
        server.resource(f"evalhub://{path}", mime_type="application/json")(explaining(read, _refusal))
    server.completion()(_complete)  # type: ignore[no-untyped-call]
