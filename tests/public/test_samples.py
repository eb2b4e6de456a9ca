import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.protocol import TaskEntry
from control_plane.public.models import PublicTask
from control_plane.public.samples import Sample, Score, Unreadable, ending_of, score_of

QUESTION = TaskEntry(position=0, question_id="task:1", version="1")


def scored(value, **fields):
    return Sample(scores=[Score(name="main", value=value)], **fields)


@given(st.floats(1, 10))
def test_a_scale_maps_onto_0_to_1_from_either_end(value):
    rising, falling = (score_of(scored(value), PublicTask(task="t", scale=s), "main") for s in [(1, 10), (10, 1)])
    assert 0 <= rising <= 1
    assert (1 + 9 * rising, falling) == pytest.approx((value, 1 - rising))


@given(st.floats(allow_nan=False).filter(lambda value: not 0 <= value <= 1))
def test_a_score_outside_the_scale_is_never_clamped(value):
    with pytest.raises(Unreadable, match="outside the scale"):
        score_of(scored(value), PublicTask(task="t"), "main")


@pytest.mark.parametrize(
    ("sample", "cause"), [(scored(0, error="down"), "infrastructure"), (scored(None), "grader"), (Sample(), "grader")]
)
def test_a_fault_is_no_score(sample, cause):
    status, values = ending_of(sample, PublicTask(task="t"), "main", QUESTION)
    assert (status, values["cause"], values.get("score")) == ("failed", cause, None)


def test_another_prompt_under_the_same_id_is_another_version():
    endings = [ending_of(scored(1, prompt=prompt), PublicTask(task="t"), "main", QUESTION) for prompt in "aab"]
    first, same, other = (values["question"].version for _, values in endings)
    assert first == same != other
