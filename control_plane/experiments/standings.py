"""An experiment's ranking, frontier and grid, from its campaigns' results."""

from collections.abc import Sequence

from control_plane.analysis.comparison import Side
from control_plane.analysis.ranking import Ranking, frontier, rank
from control_plane.analysis.results import scores_of
from control_plane.campaigns.recorded import RECORDED
from control_plane.campaigns.views import CampaignView
from control_plane.experiments.views import Experiment, ExperimentSummary, GridRow, Variant


def standings(summary: ExperimentSummary, members: Sequence[tuple[CampaignView, Side]]) -> Experiment:
    sides = {side.campaign_id: side for _, side in members}
    recorded = [campaign.campaign_id for campaign, _ in members if campaign.configuration.agent == RECORDED]
    # The newest first, so that after an edit to a question it is the outdated campaigns that drop out.
    ranking = rank([side for campaign_id, side in reversed(sides.items()) if campaign_id not in recorded])
    ranking.unranked.update(dict.fromkeys(recorded, "These are recorded answers, which no agent gave here."))
    variants = [_variant(*member, summary.campaign_ids.index(member[0].campaign_id) + 1, ranking) for member in members]
    variants.sort(key=lambda one: (one.rank is None, one.rank or 0, -(one.mean_score or 0)))
    # The reference solutions are free and perfect, and nobody can ship them.
    contenders = {
        one.campaign_id: (one.cost_per_attempt_usd, one.mean_score or 0)
        for one in variants
        if one.rank and not one.baseline
    }
    left_out = len(summary.campaign_ids) - len(members)
    return Experiment(
        **dict(summary),
        variants=variants,
        pairs=ranking.pairs,
        frontier=frontier(contenders),
        grid=_grid([sides[one.campaign_id] for one in variants]),
        warnings=[f"Only the latest {len(members)} campaigns are shown, and {left_out} are not."] if left_out else [],
    )


def _variant(campaign: CampaignView, side: Side, number: int, ranking: Ranking) -> Variant:
    summary, scores = campaign.result_summary, scores_of(side.results)
    # What an agent spends on a model of its own never passes through Assay.
    unseen = campaign.configuration.modelless and not summary.cost_usd
    cost = None if summary.cost_usd is None or unseen or not summary.scored else summary.cost_usd / summary.scored
    return Variant(
        campaign_id=campaign.campaign_id,
        number=number,
        name=campaign.label or campaign.model_name,
        status=campaign.status,
        baseline=campaign.baseline,
        instruction=campaign.configuration.instruction,
        rank=ranking.ranks.get(campaign.campaign_id),
        unranked=ranking.unranked.get(campaign.campaign_id),
        mean_score=scores.mean_score,
        interval=scores.interval,
        attempts=summary.attempts,
        scored=summary.scored,
        overridden=summary.overridden,
        total_tokens=summary.usage.total_tokens,
        active_ms=summary.active_ms,
        cost_per_attempt_usd=cost,
    )


def _grid(sides: Sequence[Side]) -> list[GridRow]:
    rows = []
    for key in dict.fromkeys(key for side in sides for key in side.results):
        marks = [key in side.results and bool(side.results[key].overridden) for side in sides]
        rows.append(GridRow(question_id=key, scores=[side.means.get(key) for side in sides], overridden=marks))
    return sorted(rows, key=_spread, reverse=True)


def _spread(row: GridRow) -> float:
    scores = [score for score in row.scores if score is not None]
    return max(scores) - min(scores) if scores else 0
