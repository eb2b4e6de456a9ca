"""The score on a set of questions, campaign after campaign."""

from collections.abc import Iterator, Sequence

from control_plane.analysis.comparison import Side, pair_up
from control_plane.analysis.results import scores_of
from control_plane.campaigns.views import CampaignView
from control_plane.experiments.views import HistoryPoint

_CAVEATS = {"versions": "questions changed", "judges": "judges changed"}


def history_points(question_ids: Sequence[str], members: Sequence[tuple[CampaignView, Side]]) -> Iterator[HistoryPoint]:
    latest: dict[str, Side] = {}
    for campaign, whole in members:
        results = {key: whole.results[key] for key in question_ids if key in whole.results}
        side, scores = Side(whole.campaign_id, results, whole.judges), scores_of(results)
        if scores.mean_score is None or scores.interval is None:
            continue
        agent = campaign.configuration.named_agent or campaign.configuration.choice.kind
        series = campaign.model_name if agent in {"adk", campaign.model_name} else f"{agent} · {campaign.model_name}"
        obstacles = pair_up(latest[series], side).obstacles if series in latest else []
        latest[series] = side
        yield HistoryPoint(
            campaign_id=campaign.campaign_id,
            name=campaign.label or campaign.model_name,
            series=series,
            started_at=campaign.started_at or campaign.created_at,
            mean_score=scores.mean_score,
            interval=scores.interval,
            attempts=sum(result.attempts for result in results.values()),
            scored=sum(len(result.scores) for result in results.values()),
            overridden=sum(result.overridden for result in results.values()),
            caveats=[_CAVEATS[obstacle.kind] for obstacle in obstacles if obstacle.kind in _CAVEATS],
        )
