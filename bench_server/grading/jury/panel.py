"""Puts criteria to all the judges, and counts their votes."""

import asyncio
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from assay_core.protocol import CriterionResult, Vote
from assay_core.question import Criterion
from assay_core.submission import Usage
from bench_server.grading import score
from bench_server.grading.jury.evidence import FULL
from bench_server.grading.jury.prompt import Case, write_prompt
from bench_server.grading.jury.tally import tally
from bench_server.grading.verifiers.base import Verdict
from bench_server.judges import Judge

if TYPE_CHECKING:
    from bench_server.grading.jury.ballot import Ballot

log = logging.getLogger(__name__)

Flag = Literal["tie", "self_judged", "answer_cut", "evidence_cut"]
_SNAPSHOT = re.compile(r"([-@](latest|\d{4}-?\d\d-?\d\d))?(-v\d+:\d+)?\Z")


@dataclass(frozen=True)
class Decision:
    result: CriterionResult
    # Tokens by judge, without those of an earlier grade.
    spent: list[tuple[str, Usage]]


class Jury:
    def __init__(self, judges: list[Judge], criteria_at_once: int) -> None:
        self._judges = judges
        self._criteria_at_once = criteria_at_once
        self._loading = asyncio.Lock()
        self._loaded = False

    async def decide(self, case: Case, criteria: Sequence[tuple[Criterion, CriterionResult | None]]) -> list[Decision]:
        """Each criterion comes with its earlier result, if any. A judge who voted then is not asked again."""
        turns = asyncio.Semaphore(self._criteria_at_once)

        async def in_turn(criterion: Criterion, earlier: CriterionResult | None) -> Decision:
            async with turns:
                try:
                    return await self._decide(case, criterion, earlier)
                except Exception as error:
                    log.exception("The jury failed on %s/%s", case.question.id, criterion.id)
                    reason = f"The jury failed with {type(error).__name__}. The server's log has the details."
                    return Decision(earlier or score.result(criterion, Verdict(None, reason)), [])

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(in_turn(*pair)) for pair in criteria]
        return [task.result() for task in tasks]

    def _load(self) -> None:
        # Takes seconds, which neither the event loop nor a server without judged questions should spend.
        from bench_server.grading.jury.calls import prepare

        prepare(self._judges)
        self._loaded = True

    async def _decide(self, case: Case, criterion: Criterion, earlier: CriterionResult | None) -> Decision:
        async with self._loading:
            if not self._loaded:
                await asyncio.to_thread(self._load)
        from bench_server.grading.jury.ballot import cast

        prompt = await asyncio.to_thread(write_prompt, case, criterion, FULL)
        votes = self._seats(earlier.votes if earlier else [])
        open_seats = [seat for seat, vote in enumerate(votes) if vote.passed is None]
        ballots = await asyncio.gather(*(cast(self._judges[seat], case, criterion, prompt) for seat in open_seats))
        for seat, ballot in zip(open_seats, ballots, strict=True):
            usage = votes[seat].usage + ballot.usage
            votes[seat] = Vote(judge=ballot.judge.name, passed=ballot.passed, reason=ballot.reason, usage=usage)
        count = tally([vote.passed for vote in votes])
        causes = [f"{ballot.judge.name} {ballot.cause}." for ballot in ballots if ballot.cause]
        result = score.result(criterion, Verdict(count.passed, " ".join([count.reason, *causes])))
        result.votes = votes
        result.flags = self._flags(case, ballots, earlier.flags if earlier else [], tie=count.tie)
        return Decision(result, [(ballot.judge.name, ballot.usage) for ballot in ballots])

    def _seats(self, earlier: Sequence[Vote]) -> list[Vote]:
        """Each judge's earlier vote, or a blank one. The panel may have changed since, and a model may sit twice."""
        left = list(earlier)
        votes = []
        for judge in self._judges:
            at = next((at for at, vote in enumerate(left) if vote.judge == judge.name), None)
            votes.append(Vote(judge=judge.name, passed=None, reason="") if at is None else left.pop(at))
        return votes

    def _flags(self, case: Case, ballots: Sequence["Ballot"], earlier: Sequence[Flag], *, tie: bool) -> list[Flag]:
        raised: dict[Flag, bool] = {
            "tie": tie,
            "self_judged": any(same_model(case.model_name, judge.name) for judge in self._judges),
            "answer_cut": "answer_cut" in earlier or any(ballot.prompt.answer_cut for ballot in ballots),
            "evidence_cut": "evidence_cut" in earlier or any(ballot.prompt.evidence_cut for ballot in ballots),
        }
        return [flag for flag, is_raised in raised.items() if is_raised]


def same_model(one: str, other: str) -> bool:
    """Whatever stands before the name (`openrouter/openai/`, `openai:`, `us.anthropic.`), and whichever snapshot."""
    names = (_SNAPSHOT.sub("", name.strip().lower().rpartition("/")[2]) for name in (one, other))
    shorter, longer = sorted(names, key=len)
    return bool(shorter and re.search(rf"(\A|[:.\s]){re.escape(shorter)}\Z", longer))
