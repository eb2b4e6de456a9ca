"""Everything that the providers offer a user, to list and to look up."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Self, TypeVar

from assay_core.errors import NotFound
from assay_core.validation import some_of
from control_plane.accounts import User
from control_plane.evalhub.models import Benchmark, Collection, ProviderView
from control_plane.evalhub.provider import Provider

T = TypeVar("T")


@dataclass(frozen=True)
class Directory:
    providers: dict[str, ProviderView]
    collections: dict[str, Collection]
    # The implementation behind each provider's id.
    sources: dict[str, Provider]

    @classmethod
    async def of(cls, user: User, sources: Iterable[Provider]) -> Self:
        directory = cls({}, {}, {})
        for source in sources:
            offer = await source.offer(user)
            directory.providers.update({one.resource.id: one for one in offer.providers})
            directory.sources.update({one.resource.id: source for one in offer.providers})
            directory.collections.update({one.resource.id: one for one in offer.collections})
        return directory

    def provider(self, provider_id: str) -> ProviderView:
        return _find("provider", self.providers, provider_id)

    def collection(self, collection_id: str) -> Collection:
        return _find("collection", self.collections, collection_id)

    def benchmarks(self, labels: Sequence[str] = ()) -> list[Benchmark]:
        return [one for view in self.providers.values() for one in view.benchmarks if set(labels) <= set(one.tags)]

    def benchmark(self, benchmark_id: str, provider_id: str | None = None) -> Benchmark:
        among = self.benchmarks() if provider_id is None else self.provider(provider_id).benchmarks
        return _find("benchmark", {one.id: one for one in among}, benchmark_id)


def _find(noun: str, known: Mapping[str, T], wanted: str) -> T:
    if wanted not in known:
        close = get_close_matches(wanted[:200], known, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"Choose from: {some_of(list(known)) or 'none'}."
        raise NotFound(f"There is no {noun} {wanted[:200]!r}. {hint}")
    return known[wanted]
