"""Tools on questions. None of them publishes one: a person does that, in the browser."""

from mcp.server import MCPServer

from assay_core.protocol import CatalogQuery, QuestionSummary
from control_plane.mcp.caller import caller
from control_plane.mcp.tools import READS, Limit, Offset, Page, add_tools, cut, paging


class Questions(Page):
    questions: list[QuestionSummary]


async def search_questions(
    query: str | None = None,
    provider_id: str | None = None,
    domain: str | None = None,
    capability: str | None = None,
    offset: Offset = 0,
    limit: Limit = 20,
) -> Questions:
    """Finds questions in the banks. `query` matches part of an id, an intent or a tag."""
    assay, _ = caller()
    page = await assay.catalog.search(
        CatalogQuery(q=query, bank_id=provider_id, domain=domain, capability=capability, offset=offset, limit=limit)
    )
    # A server that does not count may have another page whenever this one is full.
    total = page.total if page.total is not None else offset + len(page.questions) + (len(page.questions) == limit)
    questions = [one.model_copy(update={"intent": cut(one.intent)}) for one in page.questions]
    return Questions(**dict(paging(total, offset, limit)), questions=questions)


def add_to(server: MCPServer[None]) -> None:
    add_tools(server, READS, search_questions)
