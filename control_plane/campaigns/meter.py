"""Prices a campaign's model calls as they are made, and decides whether the next one may be."""

from assay_core.models.endpoint import ModelEndpoint
from assay_core.protocol import Grade
from control_plane.attempt.spec import Event
from control_plane.campaigns.backoff import Backoff
from control_plane.disk import disk_problem
from control_plane.home import Home
from control_plane.prices import Prices
from control_plane.regrading.models import Bill


class Pause(Exception):
    """No attempt can get further until a person acts. The message says what to do."""


class Meter:
    def __init__(
        self,
        home: Home,
        prices: Prices,
        model: ModelEndpoint | None,
        backoff: Backoff,
        cap_usd: float | None = None,
        spent_usd: float = 0,
    ) -> None:
        self._home = home
        self._prices = prices
        self._model = model
        self._backoff = backoff
        self._cap_usd = cap_usd
        self._spent_usd = spent_usd
        self._unpriced = False
        # Attempts that an outage has ended since the model last replied.
        self.outages_in_a_row = 0

    def observe(self, event: Event) -> None:
        """Fills in the event's cost."""
        if event.kind == "notice" and event.succeeded is False:
            self._backoff.failed(event.retry_after)
        elif event.usage and (self._model or event.model):
            self._backoff.succeeded()
            self.outages_in_a_row = 0
            model, url = (self._model.model, self._model.base_url) if self._model else ("", None)
            if event.model and event.model != model:
                model, url = event.model, None
            event.cost_usd = self._prices.cost(model, event.usage, url)
            self._unpriced |= event.cost_usd is None
            self._spent_usd += event.cost_usd or 0

    def bill(self, grade: Grade | None, since: Bill | None = None) -> Bill:
        """What a job's judges have cost, less what was counted of it before."""
        if not grade:
            return Bill()
        votes = [vote for result in grade.criteria_results.values() for vote in result.votes if not vote.reused]
        # Each vote is priced alone, since a long prompt may cost more per token.
        costs = [
            self._prices.cost(vote.judge, vote.usage)
            for vote in votes
            if vote.usage.total_tokens or vote.passed is not None
        ]
        tokens = sum(usage.total_tokens for usage in grade.judge_usage.values())
        whole = Bill(judge_tokens=tokens, judge_cost_usd=None if None in costs else sum(filter(None, costs)))
        return whole.plus(since, -1) if since else whole

    def charge(self, bill: Bill) -> None:
        self._spent_usd += bill.judge_cost_usd or 0
        self._unpriced |= bill.judge_cost_usd is None

    async def permit(self) -> None:
        await self._backoff.wait()
        self.check_disk()
        self.check_cap()

    def check_cap(self) -> None:
        if self._cap_usd is not None and self._unpriced:
            raise Pause(
                "An endpoint did not say how many tokens a call used, or the call's model has no price, "
                "so the spending cap cannot be held. "
                "To go on without a cap: assay resume ID --no-max-cost"
            )
        if self._cap_usd is not None and self._spent_usd >= self._cap_usd:
            raise Pause(
                f"The spending cap of ${self._cap_usd:g} is reached, with ${self._spent_usd:.4g} spent. "
                "To go on, raise it: assay resume ID --max-cost USD"
            )

    def check_disk(self) -> None:
        if problem := disk_problem(self._home):
            raise Pause(problem)
