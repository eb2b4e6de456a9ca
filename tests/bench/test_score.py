from hypothesis import given
from hypothesis import strategies as st

from assay_core.protocol import CriterionResult
from assay_core.scoring import score


def results(*verdicts):
    return [CriterionResult(criterion_id="c", passed=passed, reason="", weight=weight) for passed, weight in verdicts]


weights = st.floats(0, 3)
checklists = st.lists(st.tuples(st.booleans(), weights), min_size=1, max_size=8)


def test_a_weight_is_a_penalty():
    assert score(results((True, 0.5), (False, 0.2), (False, 0))) == 0.8
    assert score(results((True, 1), (False, 0.1), (False, 0.2), (False, 0.7))) == 0


@given(st.lists(weights, min_size=1, max_size=8))
def test_all_right_is_one_and_all_wrong_is_zero_whatever_the_weights(some_weights):
    assert score(results(*((True, weight) for weight in some_weights))) == 1
    assert score(results(*((False, weight) for weight in some_weights))) == 0


@given(checklists, weights)
def test_passing_one_more_never_lowers_the_score(others, weight):
    assert 0 <= score(results(*others, (False, weight))) <= score(results(*others, (True, weight))) <= 1


@given(checklists, weights)
def test_one_unjudged_criterion_leaves_no_score(others, weight):
    assert score(results(*others, (None, weight))) is None
