from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench_server.grading.jury.tally import tally

panels = st.lists(st.sampled_from([True, False, None]), min_size=1, max_size=7)


@pytest.mark.parametrize(
    ("votes", "passed", "tie", "reason"),
    [
        ([True], True, False, "1 of 1 judge passed it."),
        ([True, False, False], False, False, "1 of 3 judges passed it."),
        ([True, False], False, True, "1 of 2 judges passed it, and a tie fails."),
        ([True, True, None], True, False, "2 of 3 judges passed it, and 1 gave no verdict."),
        ([False, None], False, False, "0 of 2 judges passed it, and 1 gave no verdict."),
        ([True, False, None], None, False, "Not graded: 1 of 3 judges passed it, and 1 gave no verdict."),
        ([None], None, False, "Not graded: 0 of 1 judge passed it, and 1 gave no verdict."),
    ],
)
def test_known_panels(votes, passed, tie, reason):
    count = tally(votes)
    assert (count.passed, count.tie, count.reason) == (passed, tie, reason)


@given(panels)
def test_there_is_a_verdict_exactly_when_the_missing_votes_cannot_change_it(votes):
    completions = product(*([True, False] if vote is None else [vote] for vote in votes))
    outcomes = {full.count(True) > full.count(False) for full in completions}
    assert tally(votes).passed is (outcomes.pop() if len(outcomes) == 1 else None)


@given(panels)
def test_a_tie_is_an_even_split_of_a_full_panel_and_fails(votes):
    count = tally(votes)
    assert count.tie == (None not in votes and votes.count(True) == votes.count(False))
    assert not count.tie or count.passed is False


@given(panels, st.data())
def test_the_order_of_the_judges_does_not_matter(votes, data):
    assert tally(data.draw(st.permutations(votes))) == tally(votes)
