"""What all tools do alike."""

from collections.abc import Awaitable, Callable, Iterable
from functools import wraps
from typing import Annotated, ParamSpec, TypeVar

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import BaseModel, Field, ValidationError

from assay_core.errors import AssayError
from assay_core.validation import describe_errors

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item", bound=BaseModel)

# Clients refuse a result of more than some 25,000 tokens.
PAGE_CHARACTERS = 20_000

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
SPENDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True)
STOPS = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False)

Offset = Annotated[int, Field(ge=0, le=2**31, description="The `next_offset` of the page before.")]
Limit = Annotated[int, Field(ge=1, le=50)]


class Page(BaseModel):
    total: int
    # Null on the last page.
    next_offset: int | None


def paging(total: int, offset: int, limit: int) -> Page:
    return Page(total=total, next_offset=offset + limit if offset + limit < total else None)


def fitting(items: Iterable[Item]) -> list[Item]:
    """As many as one page has room for, and at least the first."""
    kept: list[Item] = []
    size = 0
    for item in items:
        size += len(item.model_dump_json())
        if kept and size > PAGE_CHARACTERS:
            break
        kept.append(item)
    return kept


def cut(text: str, most: int = 300) -> str:
    return text if len(text) <= most else f"{text[:most]}… [{len(text) - most} more characters]"


def explaining(
    function: Callable[P, Awaitable[T]], raised: Callable[[AssayError], Exception]
) -> Callable[P, Awaitable[T]]:
    """The SDK hides the text of any error that is not one of its own."""

    @wraps(function)
    async def explained(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            return await function(*arguments, **options)
        except AssayError as error:
            raise raised(error) from None
        except ValidationError as error:
            raise raised(AssayError(f"{describe_errors(error.errors()[:3])}.")) from None

    return explained


def add_tools(server: MCPServer[None], effect: ToolAnnotations, *tools: Callable[..., Awaitable[object]]) -> None:
    for tool in tools:
        title = tool.__name__.replace("_", " ").capitalize()
        server.add_tool(explaining(tool, ToolError), title=title, annotations=effect)
