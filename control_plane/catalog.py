"""The benchmark server's questions, for choosing among."""

from itertools import count

from assay_core.protocol import CatalogPage, CatalogQuery, QuestionPreview
from control_plane.bench_client import BenchClient
from control_plane.bench_link import BenchLink
from control_plane.records import previews

_PAGE = 500


class Catalog:
    def __init__(self, link: BenchLink) -> None:
        self._link = link

    async def search(self, query: CatalogQuery) -> CatalogPage:
        return await (await self._bench()).catalog(query)

    async def matching_ids(self, query: CatalogQuery) -> list[str]:
        bench, ids = await self._bench(), list[str]()
        for offset in count(0, _PAGE):
            page = await bench.catalog(query.model_copy(update={"offset": offset, "limit": _PAGE}), with_facets=False)
            ids += [question.id for question in page.questions]
            if len(page.questions) != _PAGE:
                break
        return ids

    async def question(self, question_id: str) -> QuestionPreview:
        return await (await self._bench(signed_in=True)).preview(question_id)

    async def input_file(self, question_id: str, name: str, limit: int) -> bytes:
        return await (await self._bench()).start_of_data(question_id, name, limit)

    async def input_preview(self, question_id: str, name: str) -> previews.Preview:
        return previews.preview(name, await self.input_file(question_id, name, previews.MAX_BYTES + 1))

    async def _bench(self, *, signed_in: bool = False) -> BenchClient:
        return await self._link.connect(self._link.configured_url, signed_in=signed_in)
