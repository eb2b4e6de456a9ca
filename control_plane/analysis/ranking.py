"""Many variants at once: which are ahead by more than chance, and which are worth their cost."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from control_plane.analysis.comparison import MAX_UNSCORED, Side, pair_up, shortfall
from control_plane.analysis.paired import ALPHA, Paired, paired_test


class Pair(BaseModel):
    ahead: str
    behind: str
    difference: float
    p_value: float
    # By Holm's method, over all the pairs of the ranking.
    adjusted_p_value: float
    significant: bool


class Ranking(BaseModel):
    # By campaign id: one more than the number of campaigns that are significantly ahead of it.
    ranks: dict[str, int]
    # By campaign id: why it has no rank.
    unranked: dict[str, str]
    pairs: list[Pair]


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of even one false finding among them all is at most the level."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for step, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = max(highest, min(1.0, (len(p_values) - step) * p_values[index]))
    return adjusted


def rank(sides: Sequence[Side]) -> Ranking:
    """Ranks those that can all be compared with each other. Where two cannot, the one given first stays."""
    unranked = {
        side.campaign_id: short.message
        for side in sides
        if (short := shortfall("campaign", side, list(side.results), MAX_UNSCORED))
    }
    finished = [side for side in sides if side.campaign_id not in unranked]
    selections = Counter(frozenset(side.results) for side in finished)
    ranked: list[Side] = []
    tests: dict[tuple[str, str], Paired] = {}
    for side in finished:
        if frozenset(side.results) != selections.most_common(1)[0][0]:
            unranked[side.campaign_id] = "It ran other questions than the ranked campaigns."
            continue
        against = {(other.campaign_id, side.campaign_id): pair_up(other, side) for other in ranked}
        if obstacles := [obstacle for pairing in against.values() for obstacle in pairing.obstacles]:
            unranked[side.campaign_id] = obstacles[0].message
        else:
            ranked.append(side)
            tests |= {ids: paired_test(list(pairing.differences.values())) for ids, pairing in against.items()}
    pairs = _pairs(tests)
    beaten = Counter(pair.behind for pair in pairs if pair.significant)
    return Ranking(
        ranks={side.campaign_id: 1 + beaten[side.campaign_id] for side in ranked}, unranked=unranked, pairs=pairs
    )


def _pairs(tests: Mapping[tuple[str, str], Paired]) -> list[Pair]:
    pairs = [
        Pair(
            ahead=second if test.difference > 0 else first,
            behind=first if test.difference > 0 else second,
            difference=abs(test.difference),
            p_value=test.p_value,
            adjusted_p_value=adjusted,
            significant=adjusted < ALPHA,
        )
        for ((first, second), test), adjusted in zip(
            tests.items(), holm([test.p_value for test in tests.values()]), strict=True
        )
    ]
    return sorted(pairs, key=lambda pair: pair.p_value)


def frontier(points: Mapping[str, tuple[float | None, float]]) -> list[str]:
    """Of (cost, score) points, those that no other matches on both and beats on one. An unknown cost takes no part."""
    known = {key: (round(cost, 12), round(score, 12)) for key, (cost, score) in points.items() if cost is not None}
    efficient = [
        key
        for key, own in known.items()
        if not any(other != own and other[0] <= own[0] and other[1] >= own[1] for other in known.values())
    ]
    return sorted(efficient, key=known.__getitem__)
