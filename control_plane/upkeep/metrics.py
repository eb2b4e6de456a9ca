"""The server's state in Prometheus's text format. It is worked out at each scrape, so running costs nothing."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from assay_core.submission import Usage
from control_plane.accounts import User
from control_plane.campaigns.scheduler import Scheduler
from control_plane.campaigns.states import LIVE_CAMPAIGNS, AttemptStatus, CampaignStatus


@dataclass(eq=False)
class _Snapshot:
    metrics: list[Metric]

    def collect(self) -> Iterator[Metric]:
        return iter(self.metrics)


async def scrape(user: User, scheduler: Scheduler) -> bytes:
    """Gauges all, since deleting a campaign lowers them."""
    user.require_admin("read the metrics")
    store = scheduler.campaigns
    campaigns = await store.in_states(list(CampaignStatus))
    summaries = [
        await store.summary(one.campaign_id) if one.status in LIVE_CAMPAIGNS else one.summary for one in campaigns
    ]
    states = Counter(campaign.status for campaign in campaigns)
    attempts = {status: sum(one.by_status.get(status, 0) for one in summaries) for status in AttemptStatus}
    tokens = {
        name.removesuffix("_tokens"): sum(vars(one.usage)[name] for one in summaries) for name in Usage.model_fields
    }
    costs = {"agent": [one.cost_usd for one in summaries], "judges": [one.judge_cost_usd for one in summaries]}
    metrics = [
        _by("campaigns", "Stored campaigns.", "status", {status: states[status] for status in CampaignStatus}),
        _by("attempts", "Stored attempts.", "status", {str(status): count for status, count in attempts.items()}),
        _by("tokens", "The agents' tokens.", "kind", tokens),
        _by("cost_usd", "Where known.", "spender", {who: sum(filter(None, some)) for who, some in costs.items()}),
        _by(
            "unpriced_campaigns", "Of unknown cost.", "spender", {who: some.count(None) for who, some in costs.items()}
        ),
        GaugeMetricFamily("assay_max_concurrency", "The cap on attempts at once.", scheduler.max_concurrency),
    ]
    registry = CollectorRegistry()
    registry.register(_Snapshot(metrics))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


def _by(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"assay_{name}", description, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
