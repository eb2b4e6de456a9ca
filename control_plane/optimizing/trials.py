"""Runs an optimization's campaigns, one at a time, each capped at what is left of the whole."""

from dataclasses import dataclass

from assay_core.errors import Conflict
from assay_core.protocol import Run
from control_plane.accounts import User
from control_plane.analysis.comparison import MAX_UNSCORED, shortfall
from control_plane.campaigns.launcher import Together
from control_plane.campaigns.models import CampaignRequest, Continuation
from control_plane.campaigns.service import Campaigns
from control_plane.campaigns.states import LIVE_CAMPAIGNS, CampaignStatus
from control_plane.campaigns.views import CampaignView
from control_plane.comparisons.service import Comparisons
from control_plane.errands import Errands
from control_plane.optimizing.models import Candidate, Optimization, Trial
from control_plane.optimizing.split import Part
from control_plane.store.attempts import AttemptStore

_UNPRICED = "A call had no price or no token count, so the spending cap cannot be held."


@dataclass(frozen=True)
class Trials:
    user: User
    job: Optimization
    api_key: str | None
    errands: Errands[Optimization]
    campaigns: Campaigns
    comparisons: Comparisons
    attempts: AttemptStore

    async def money_left(self) -> float:
        """Raises if there is none."""
        await count_spend(self.job, self.attempts)
        job = self.job
        if job.proposer_spent.cost_usd is None:
            raise Conflict(_UNPRICED)
        if job.spent_usd >= job.max_cost_usd:
            raise Conflict(
                f"The spending cap of ${job.max_cost_usd:g} is reached, with ${job.spent_usd:.4g} spent. "
                "To go on, resume with a higher one."
            )
        return job.max_cost_usd - job.spent_usd

    async def run(self, candidate: Candidate, part: Part) -> Trial:
        """Returns once it has a score. A campaign that exists is taken up where it stands, and never run again."""
        if not (trial := candidate.trials.get(part)):
            trial = await self._create(candidate, part)
        if trial.score is not None:
            return trial
        campaign = await self.campaigns.get(self.user, trial.campaign_id)
        if campaign.status not in LIVE_CAMPAIGNS and await self._lacks(campaign):
            await self._set_going(campaign, trial, part)
        while (campaign := await self.campaigns.get(self.user, trial.campaign_id, 60)).status in LIVE_CAMPAIGNS:
            pass
        summary = campaign.result_summary
        trial.scored, trial.attempts = summary.scored, summary.attempts
        await count_spend(self.job, self.attempts)
        if summary.cost_usd is None or (summary.judge_tokens and summary.judge_cost_usd is None):
            raise Conflict(f"Campaign {campaign.campaign_id}: {_UNPRICED}")
        if lack := await self._lacks(campaign):
            await self.money_left()
            raise Conflict(f"Campaign {campaign.campaign_id}: {lack}")
        trial.score = summary.mean_score
        await self.errands.save(self.job)
        return trial

    async def _create(self, candidate: Candidate, part: Part) -> Trial:
        name = f"candidate {candidate.number}" if candidate.number else "original"
        own = {
            "instruction": candidate.instruction,
            "question_ids": self.job.parts[part].question_ids,
            "experiment": self.job.experiment,
            "label": f"{name} · {part}",
            "max_cost_usd": await self.money_left(),
        }
        draft = await self.campaigns.create(self.user, CampaignRequest.model_validate(self.job.campaign | own))
        candidate.trials[part] = Trial(campaign_id=draft.campaign_id)
        # Before it starts, so that no campaign is paid for that a resumed run would not find.
        await self.errands.save(self.job)
        return candidate.trials[part]

    async def _set_going(self, campaign: CampaignView, trial: Trial, part: Part) -> None:
        left = await self.money_left()
        onward = Continuation(api_key=self.api_key, max_cost_usd=left + trial.cost_usd)
        if not campaign.started_at:
            await self.campaigns.start(self.user, trial.campaign_id, onward, Together(self.job.parts[part], _proceed))
        elif campaign.status == CampaignStatus.PAUSED:
            await self.campaigns.resume(self.user, trial.campaign_id, onward)
        else:
            await self.campaigns.retry(self.user, trial.campaign_id, onward)

    async def _lacks(self, campaign: CampaignView) -> str | None:
        """Why it has no score to go by, if it has none."""
        if campaign.status == CampaignStatus.PAUSED:
            return f"It is paused. {campaign.error}"
        _, side = await self.comparisons.side(self.user, campaign.campaign_id)
        obstacle = shortfall("campaign", side, list(side.results), MAX_UNSCORED)
        return f"{obstacle.message} Resuming tries them again." if obstacle else None


async def count_spend(job: Optimization, attempts: AttemptStore) -> None:
    for trial in job.trials:
        # Deleting a campaign refunds nothing.
        trial.cost_usd = max(trial.cost_usd, await attempts.known_spend(trial.campaign_id))


async def _proceed(_: Run) -> None:
    """A campaign of an optimization waits for no other."""
