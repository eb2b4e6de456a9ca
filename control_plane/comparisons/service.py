"""A campaign's scores, and how they stand against another's."""

import asyncio

from control_plane.accounts import User
from control_plane.analysis.comparison import MAX_UNSCORED, Side, compare, shortfall
from control_plane.analysis.differences import differences
from control_plane.analysis.gate import EXIT_CODES, against_baseline, against_floor, blocked, gravest
from control_plane.analysis.results import Results, scores_of
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.states import LIVE_CAMPAIGNS, CampaignStatus
from control_plane.campaigns.views import CampaignView
from control_plane.comparisons.explainer import Explainer
from control_plane.comparisons.gate_report import junit_xml, markdown
from control_plane.comparisons.setups import setup_of
from control_plane.comparisons.views import CampaignScores, Comparison, Gate, GateCheck, GateRequest
from control_plane.store.results import ResultStore


class Comparisons:
    def __init__(self, campaigns: Campaigns, store: ResultStore) -> None:
        self._campaigns = campaigns
        self._store = store
        self.explainer = Explainer(campaigns, store)

    async def results(self, user: User, campaign_id: str) -> Results:
        return (await self.side(user, campaign_id))[1].results

    async def side(self, user: User, campaign_id: str) -> tuple[CampaignView, Side]:
        """The campaign, and what `analysis.comparison.compare` needs of it."""
        campaign = await self._campaigns.get(user, campaign_id)
        running, paused = campaign.status in LIVE_CAMPAIGNS, campaign.status == CampaignStatus.PAUSED
        results = await self._store.by_question(campaign.campaign_id)
        judges = campaign.judges or ()
        return campaign, Side(
            campaign.campaign_id, results, judges, "running" if running else "paused" if paused else "stopped"
        )

    async def scores(self, user: User, campaign_id: str) -> CampaignScores:
        return await asyncio.to_thread(campaign_scores, *await self.side(user, campaign_id))

    async def compare(self, user: User, baseline_id: str, candidate_id: str) -> Comparison:
        baseline, candidate = await self.side(user, baseline_id), await self.side(user, candidate_id)
        return await asyncio.to_thread(_comparison, baseline, candidate, MAX_UNSCORED)

    async def gate(self, user: User, request: GateRequest) -> Gate:
        campaign, side = await self.side(user, request.candidate)
        scores = await asyncio.to_thread(campaign_scores, campaign, side)
        checks, comparison = {}, None
        # Over all of its questions, where a comparison looks only at those that the baseline has too.
        short = shortfall("candidate", side, list(side.results), request.max_unscored)
        obstacles = [short] if short else []
        if short:
            checks["coverage"] = blocked(obstacles)
        elif request.min_score is not None and scores.mean_score is not None:
            checks["min_score"] = against_floor(scores.mean_score, request.min_score)
        if request.baseline is not None:
            # The candidate is not read again, or a regrade that ends meanwhile would give the checks different scores.
            baseline = await self.side(user, request.baseline)
            comparison = await asyncio.to_thread(_comparison, baseline, (campaign, side), request.max_unscored)
            obstacles += comparison.obstacles
            if not short:
                checks["baseline"] = against_baseline(comparison, request.margin)
        status = gravest(list(checks.values()))
        gate = Gate(
            status=status,
            exit_code=EXIT_CODES[status],
            checks=[GateCheck(name=name, **check._asdict()) for name, check in checks.items()],
            remedies=list({remedy.command: remedy for found in obstacles for remedy in found.remedies}.values()),
            scores=scores,
            comparison=comparison,
        )
        gate.markdown, gate.junit_xml = markdown(gate), junit_xml(gate)
        return gate


def _comparison(
    baseline: tuple[CampaignView, Side], candidate: tuple[CampaignView, Side], max_unscored: float
) -> Comparison:
    (first, before), (second, after) = baseline, candidate
    found = Comparison(
        **dict(compare(before, after, max_unscored)),
        baseline=campaign_scores(first, before),
        candidate=campaign_scores(second, after),
        configuration_differences=list(differences(setup_of(first), setup_of(second))),
    )
    for role, campaign in (("baseline", first), ("candidate", second)):
        if overridden := campaign.result_summary.overridden:
            found.warnings.append(f"A criterion is overridden by hand in {overridden:,} of the {role}'s attempts.")
    return found


def campaign_scores(campaign: CampaignView, side: Side) -> CampaignScores:
    return CampaignScores(
        **dict(scores_of(side.results)),
        campaign_id=campaign.campaign_id,
        owner_id=campaign.owner_id,
        name=campaign.label or campaign.model_name,
        seconds=campaign.finished_at - campaign.started_at if campaign.finished_at and campaign.started_at else None,
        result_summary=campaign.result_summary,
    )
