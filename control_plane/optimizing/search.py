"""Learns on one part, selects on the second, and reports on the third. Run again, it redoes no finished step."""

from typing import Any

from assay_core.errors import Conflict
from assay_core.models.endpoint import ModelEndpoint
from control_plane.authoring.completions import Completions, ModelFailed, UnusableReply
from control_plane.comparisons.views import Comparison
from control_plane.optimizing import proposer
from control_plane.optimizing.models import Candidate
from control_plane.optimizing.split import Part
from control_plane.optimizing.trials import Trials

# Means of the same scores can differ in their last bits.
_NO_GAIN = 1e-9


class Search:
    def __init__(self, trials: Trials, completions: Completions, model: ModelEndpoint) -> None:
        self._trials = trials
        self._completions = completions
        self._model = model
        self._job = trials.job

    async def run(self) -> None:
        job = self._job
        # All proposals come first, so that not even a choice among them carries news of the later parts.
        while not job.search_ended:
            job.search_ended = await self._learn()
            await self._trials.errands.save(job)
        if len(self._usable) == 1:
            job.outcome, job.conclusion = "unchanged", f"Nothing was proposed. {job.search_ended}"
        elif not (chosen := await self._select()):
            job.outcome = "unchanged"
            job.conclusion = "Nothing improved: no candidate beat the original on the selection part."
        else:
            job.selected = chosen.number
            self._conclude(await self._against_original(chosen, "report"))

    @property
    def _usable(self) -> list[Candidate]:
        return [one for one in self._job.candidates if one.instruction]

    async def _learn(self) -> str | None:
        """One round, or the reason to stop."""
        job, trials, tried = self._job, self._trials, self._usable
        if len(job.candidates) > job.rounds:
            if len(tried) == 1:
                note = job.candidates[-1].note
                del job.candidates[1:]
                raise Conflict(f"The proposer gave nothing usable, so nothing was tested. {note}")
            return "Every round was used."
        if len(tried) > 1 and await trials.money_left() < self._cost_with_another_round():
            return "Another round would leave too little of the cap for selection and the report."
        scores = [(await trials.run(one, "learn")).score or 0 for one in tried]
        best = tried[scores.index(max(scores))]
        campaign = await trials.campaigns.detail(trials.user, best.trials["learn"].campaign_id)
        if not (failed := proposer.failures(campaign.attempts)):
            return "No scored question of the learning part is left failing."
        await trials.money_left()
        await self._propose(proposer.message(best, tried, failed))
        return None

    async def _propose(self, message: dict[str, Any]) -> None:
        job = self._job
        candidate = Candidate(number=len(job.candidates), instruction=None)
        try:
            reply = await self._completions.complete(
                self._trials.user, self._model, proposer.INSTRUCTION, message, proposer.Proposal
            )
        except ModelFailed as failure:
            job.proposer_spent += failure.spent
            raise Conflict(f"The proposer could not be called. {failure}") from None
        except UnusableReply as failure:
            job.proposer_spent += failure.spent
            candidate.note = str(failure)
        else:
            job.proposer_spent += reply.spent
            flaw = proposer.flaw(text := reply.value.instruction.strip(), job.candidates)
            candidate.instruction, candidate.note = (None, flaw) if flaw else (text, reply.value.reason[:1000])
        job.candidates.append(candidate)

    def _cost_with_another_round(self) -> float:
        """To the end of the report, at the dearest rate so far."""
        job, tried = self._job, self._usable
        size = {part: len(run.question_ids) for part, run in job.parts.items()}
        each = max(trial.cost_usd for trial in job.trials) / size["learn"]
        unlearned = sum("learn" not in one.trials for one in tried)
        questions = unlearned * size["learn"] + (len(tried) + 1) * size["select"] + 2 * size["report"]
        return each * questions + (job.proposer_spent.cost_usd or 0) / (len(job.candidates) - 1)

    async def _select(self) -> Candidate | None:
        """A tie goes to the earlier one, the original first."""
        chosen, best = None, 0.0
        for candidate in self._usable[1:]:
            candidate.gain = gain = (await self._against_original(candidate, "select")).difference or 0
            if gain > best + _NO_GAIN:
                chosen, best = candidate, gain
        return chosen

    async def _against_original(self, candidate: Candidate, part: Part) -> Comparison:
        trials = self._trials
        before, after = await trials.run(self._job.candidates[0], part), await trials.run(candidate, part)
        comparison = await trials.comparisons.compare(trials.user, before.campaign_id, after.campaign_id)
        if comparison.obstacles:
            obstacle = comparison.obstacles[0]
            remedies = "".join(f" Run `{remedy.command}`." for remedy in obstacle.remedies)
            raise Conflict(f"There is no verdict on the {part} part. {obstacle.message}{remedies}")
        return comparison

    def _conclude(self, found: Comparison) -> None:
        assert found.difference is not None and found.interval, "it has no obstacles"
        job, (low, high) = self._job, found.interval
        job.comparison = found
        if found.verdict == "better":
            job.outcome, words = "improved", "is better than the original"
        elif found.verdict == "worse":
            job.outcome, words = "worse", "is worse than the original, so nothing improved"
        else:
            job.outcome, words = "inconclusive", "cannot be told from the original, so no improvement is shown"
        job.conclusion = (
            f"Candidate {job.selected} {words}: {found.difference * 100:+.1f} points on {found.questions} held-out "
            f"questions (95% interval {low * 100:+.1f} to {high * 100:+.1f}, p = {found.p_value:.2g})."
        )
