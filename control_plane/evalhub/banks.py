"""Each bank is a provider. Its domains, its capabilities and the user's question sets are its benchmarks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, PositiveInt

from assay_core.bank_profile import (
    BankProfile,
    BenchmarkEntry,
    BenchmarkGuidance,
    BenchmarkProfile,
    CollectionProfile,
    OwnEntry,
)
from assay_core.errors import InvalidInput, NotFound
from assay_core.protocol import CatalogQuery, QuestionSummary
from control_plane.accounts import User
from control_plane.attempt.agents.choice import is_agent_name, parse_agent
from control_plane.bench_link import BenchLink
from control_plane.campaigns.models import CampaignRequest
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.views import CampaignView
from control_plane.evalhub.models import Benchmark, Collection, ProviderView, Resource
from control_plane.evalhub.provider import Offer, Order, parameters_hint
from control_plane.question_sets import QuestionSets
from control_plane.store.tables import CampaignRow

# For a benchmark server that does not say which bank a question is in.
_UNNAMED = "catalog"
_PASSED_ON = ("agent", "repeats", "max_turns", "timeout_seconds", "max_parallelism", "max_cost_usd", "instruction")
_PARAMETERS = ("limit", *_PASSED_ON)
_READING = (
    "mean_score is the weighted share of criteria met, from 0 to 1, and pass_rate the share of attempts that passed. "
    "Quote the interval and the coverage (scored of attempts) with it. Two means alone do not show a change: "
    "compare the campaigns."
)


class _Described(BaseModel):
    name: str = ""
    description: str | None = None
    evalhub: BankProfile = BankProfile()


class _Limit(BaseModel):
    limit: PositiveInt | None = None


@dataclass(frozen=True)
class _Slice:
    # Within the bank, such as `domain.battery`.
    key: str
    name: str
    question_ids: list[str]

    @property
    def category(self) -> str:
        return self.key.partition(".")[0]


class BankProvider:
    kind = "banks"

    def __init__(self, link: BenchLink, campaigns: Campaigns, question_sets: QuestionSets) -> None:
        self._link = link
        self._campaigns = campaigns
        self._question_sets = question_sets

    async def offer(self, user: User) -> Offer:
        bench = await self._link.connect(self._link.configured_url, signed_in=False)
        described = {bank["bank_id"]: _Described.model_validate(bank) for bank in await bench.banks()}
        offer = Offer()
        for bank_id, slices in sorted((await self._slices(user)).items()):
            bank = described.get(bank_id, _Described())
            offer.providers.append(_provider(bank_id, bank, slices))
            offer.collections.extend(_collections(bank_id, bank, slices))
        return offer

    async def draft(self, user: User, order: Order) -> CampaignRow:
        bank_id, parameters = order.benchmark.provider_id, order.parameters
        slices = {f"{bank_id}.{one.key}": one for one in (await self._slices(user)).get(bank_id, [])}
        if order.benchmark.id not in slices:
            raise NotFound(f"The benchmark {order.benchmark.id} has just been removed.")
        order.require_only(_PARAMETERS)
        question_ids = slices[order.benchmark.id].question_ids[: _Limit(**parameters).limit]
        fields: dict[str, Any] = order.campaign | {key: parameters[key] for key in _PASSED_ON if key in parameters}
        request = CampaignRequest(**fields, question_ids=question_ids)
        if order.campaign.get("agent", request.agent) != request.agent:
            raise InvalidInput("model.name and the parameter `agent` name different agents. Leave the parameter out.")
        if not is_agent_name(request.agent) and parse_agent(request.agent).target:
            raise InvalidInput("A job names no folder, command or URL of an agent. Add it to the `agents` setting.")
        return self._campaigns.draft(user, request)

    async def start(self, user: User, campaign_id: str) -> None:
        await self._campaigns.start(user, campaign_id)

    async def metrics(self, campaign: CampaignView) -> dict[str, float]:
        return {}

    async def _slices(self, user: User) -> dict[str, list[_Slice]]:
        bench = await self._link.connect(self._link.configured_url, signed_in=False)
        banks: dict[str, list[QuestionSummary]] = defaultdict(list)
        bank_of = {}
        for question in (await bench.catalog(CatalogQuery(), with_facets=False)).questions:
            bank_of[question.id] = question.bank_id or _UNNAMED
            banks[bank_of[question.id]].append(question)
        slices = {bank_id: list(_facets(questions)) for bank_id, questions in banks.items()}
        for chosen in await self._question_sets.visible(user):
            # A set that spans banks is listed once.
            if bank_id := bank_of.get(chosen.question_ids[0]):
                slices[bank_id].append(_Slice(f"set.{chosen.set_id}", chosen.name, chosen.question_ids))
        return slices


def _facets(questions: list[QuestionSummary]) -> Iterator[_Slice]:
    yield _Slice("all", "All questions", [question.id for question in questions])
    groups = defaultdict(list)
    for question in questions:
        for facet, value in [("domain", question.domain), *(("capability", one) for one in question.capability)]:
            groups[facet, value].append(question.id)
    for (facet, value), question_ids in sorted(groups.items()):
        if value:
            yield _Slice(f"{facet}.{value}", value.replace("_", " ").capitalize(), question_ids)


def _provider(bank_id: str, bank: _Described, slices: list[_Slice]) -> ProviderView:
    profile, title = bank.evalhub, bank.name or bank_id
    facets = [one.key.partition(".")[2] for one in slices if one.category in {"domain", "capability"}]
    filled_in = {
        "summary": profile.agent.summary or bank.description or title,
        "evaluates": list(dict.fromkeys([*profile.agent.evaluates, *facets])),
        "hints": [*profile.agent.hints, parameters_hint(_PARAMETERS)],
        "result_interpretation": profile.agent.result_interpretation or [_READING],
    }
    return ProviderView(
        resource=Resource(id=bank_id),
        name=bank_id,
        title=title,
        description=bank.description or "",
        tags=profile.tags,
        benchmarks=[_benchmark(bank_id, title, profile, one) for one in slices],
        agent=profile.agent.model_copy(update=filled_in),
    )


def _benchmark(bank_id: str, title: str, bank: BankProfile, chosen: _Slice) -> Benchmark:
    profile = bank.benchmarks.get(chosen.key, BenchmarkProfile())
    return Benchmark(
        id=f"{bank_id}.{chosen.key}",
        provider_id=bank_id,
        name=chosen.name,
        category=chosen.category,
        description=profile.description or f"{title}: {chosen.name}",
        tags=[*chosen.key.split(".", 1), *bank.tags],
        dataset_size=len(chosen.question_ids),
        pass_criteria=profile.pass_criteria or bank.pass_criteria,
        agent=profile.agent or BenchmarkGuidance(result_interpretation=_READING),
    )


def _collections(bank_id: str, bank: _Described, slices: list[_Slice]) -> Iterator[Collection]:
    profiles = bank.evalhub.collections
    if domains := [OwnEntry(id=one.key) for one in slices if one.category == "domain"]:
        name, description = f"{bank.name or bank_id} by domain", "Every question once. Each domain weighs the same."
        by_domain = CollectionProfile(
            name=name, description=description, pass_criteria=bank.evalhub.pass_criteria, benchmarks=domains
        )
        profiles = {"domains": by_domain} | profiles
    for key, profile in profiles.items():
        entries = [
            BenchmarkEntry(
                **entry.model_dump()
                | ({} if entry.provider_id else {"id": f"{bank_id}.{entry.id}", "provider_id": bank_id})
            )
            for entry in profile.benchmarks
        ]
        about = profile.model_dump(exclude={"benchmarks"})
        yield Collection(resource=Resource(id=f"{bank_id}.{key}"), benchmarks=entries, **about)
