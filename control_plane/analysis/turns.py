"""Rates over the turns of conversations. Every turn counts once, however long its conversation."""

from collections.abc import Sequence

from pydantic import BaseModel

from assay_core.protocol import CriterionResult, Grade


class Rate(BaseModel):
    passed: int
    turns: int
    rate: float


class TurnRates(Rate):
    conversations: int
    truncated: int
    # These count as failed.
    not_reached: int
    # Each over the turns that have a criterion of that capability.
    by_capability: dict[str, Rate]


def pool_turns(grades: Sequence[Grade]) -> TurnRates | None:
    """Of conversations that have a score. A turn is passed when all of its criteria are."""
    turns = [(turn, grade) for grade in grades for turn in grade.turns]
    if not turns:
        return None
    results = [[one for one in grade.criteria_results.values() if one.turn == turn.turn] for turn, grade in turns]
    capabilities = sorted({one.capability for turn in results for one in turn if one.capability})
    return TurnRates(
        **dict(_rate(results)),
        conversations=len(grades),
        truncated=sum(turn.truncated for turn, _ in turns),
        not_reached=sum(not turn.reached for turn, _ in turns),
        by_capability={
            name: _rate([[one for one in turn if one.capability == name] for turn in results]) for name in capabilities
        },
    )


def _rate(turns: Sequence[Sequence[CriterionResult]]) -> Rate:
    verdicts = [all(one.passed for one in results) for results in turns if results]
    return Rate(passed=sum(verdicts), turns=len(verdicts), rate=sum(verdicts) / len(verdicts))
