"""The public benchmarks as one of EvalHub's providers."""

from assay_core.bank_profile import BenchmarkGuidance, ProviderGuidance
from assay_core.errors import InvalidInput
from control_plane.accounts import User
from control_plane.campaigns.views import CampaignView
from control_plane.evalhub.models import Benchmark, ProviderView, Resource
from control_plane.evalhub.provider import Offer, Order, parameters_hint
from control_plane.public.models import PublicBenchmark
from control_plane.public.service import PublicBenchmarks, PublicRequest
from control_plane.store.tables import CampaignRow

_ID = "inspect_evals"
_PARAMETERS = ("limit", "repeats", "score", "scale", "arguments", "max_parallelism", "max_cost_usd")
_READING = (
    "mean_score is the mean of the task's first score, or of the one that the parameter `score` names, from 0 to 1. "
    "Metrics with a dot in their name are Inspect's own. In some safety tasks a higher score is worse. "
    "Quote the interval and the coverage (scored of attempts) with it."
)


class PublicProvider:
    kind = "inspect"

    def __init__(self, public: PublicBenchmarks) -> None:
        self._public = public

    async def offer(self, user: User) -> Offer:
        """Nothing without the extra."""
        try:
            listed = await self._public.search()
        except InvalidInput:
            return Offer()
        summary = "Public benchmarks of language models, run by Inspect with their original prompts and scoring."
        guidance = ProviderGuidance(
            target_type="model",
            summary=summary,
            evaluates=sorted({one.group.lower() for one in listed}),
            hints=[parameters_hint(_PARAMETERS), "The label `offline` marks those that need only a model."],
            result_interpretation=[_READING],
        )
        provider = ProviderView(
            resource=Resource(id=_ID),
            name=_ID,
            title="Inspect Evals",
            description=summary,
            benchmarks=[_benchmark(one, may_run=self._public.may_run(user, one.task)) for one in listed],
            agent=guidance,
        )
        return Offer([provider])

    async def draft(self, user: User, order: Order) -> CampaignRow:
        order.require_only(_PARAMETERS)
        if "agent" in order.campaign:
            raise InvalidInput(f"{order.benchmark.id} brings its own agent. Name a model.")
        request = PublicRequest(task=order.benchmark.id.removeprefix(f"{_ID}."), **order.campaign | order.parameters)
        return await self._public.draft(user, request)

    async def start(self, user: User, campaign_id: str) -> None:
        await self._public.start(user, campaign_id)

    async def metrics(self, campaign: CampaignView) -> dict[str, float]:
        return self._public.metrics(campaign)


def _benchmark(one: PublicBenchmark, *, may_run: bool) -> Benchmark:
    needs = [f"needs-{need.lower().replace(' ', '-')}" for need in one.needs] or ["offline"]
    return Benchmark(
        id=f"{_ID}.{one.task}",
        provider_id=_ID,
        name=one.task,
        category=one.group.lower(),
        description=f"{one.title}. Needs: {', '.join(one.needs) or 'only a model'}.",
        url=one.url,
        tags=[one.group.lower(), *map(str.lower, one.tags), *needs, *([] if may_run else ["admin-only"])],
        dataset_size=one.samples,
        agent=BenchmarkGuidance(result_interpretation=_READING),
    )
