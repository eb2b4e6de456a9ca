import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from control_plane.analysis.comparison import Side
from control_plane.analysis.ranking import frontier, holm, rank
from control_plane.analysis.results import QuestionResult


def side(name, scores, version="v1"):
    results = [
        QuestionResult(f"q{n}", 1, int(s == 1), [] if s is None else [s], {version}) for n, s in enumerate(scores)
    ]
    return Side(name, {result.question_id: result for result in results})


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), max_size=12))
def test_holm_lies_between_no_correction_and_bonferronis(values):
    assert all(p <= adjusted <= min(1, p * len(values)) for p, adjusted in zip(values, holm(values), strict=True))


def test_a_lead_that_counts_alone_may_not_among_many():
    good, bad, between = side("good", [1] * 6), side("bad", [0] * 6), side("between", [1, 0] * 3)
    assert rank([good, bad]).ranks == {"good": 1, "bad": 2}
    assert rank([good, bad, between]).ranks == {"good": 1, "bad": 1, "between": 1}


def test_identical_variants_are_seldom_told_apart():
    chance = random.Random(1)
    rankings = [rank([side(str(n), [chance.randrange(2) for _ in range(30)]) for n in range(5)]) for _ in range(100)]
    assert sum(max(one.ranks.values()) > 1 for one in rankings) <= 5
    assert sum(one.pairs[0].p_value < 0.05 for one in rankings) > 5


def test_what_cannot_be_compared_has_no_rank():
    odd = [side("edited", [1] * 8, "v2"), side("patchy", [1, None] * 4), side("fewer", [1] * 4)]
    ranking = rank([side("a", [1] * 8), side("b", [0] * 8), *odd])
    assert ranking.ranks == {"a": 1, "b": 2}
    for name, reason in {"edited": "versions", "patchy": "no score", "fewer": "other questions"}.items():
        assert reason in ranking.unranked[name]


def test_the_frontier_does_not_take_an_unknown_cost_for_nothing():
    points = {"dear": (3, 0.9), "cheap": (1, 0.5), "beaten": (2, 0.5), "unknown": (None, 1), "twin": (1, 0.5)}
    assert frontier(points) == ["cheap", "twin", "dear"]
