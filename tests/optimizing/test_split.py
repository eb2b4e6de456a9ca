from hypothesis import given
from hypothesis import strategies as st

from control_plane.optimizing.split import split


@given(st.integers(20, 300), st.integers(0, 2**32))
def test_the_parts_are_disjoint_and_follow_from_the_seed_alone(count, seed):
    ids = [f"q{number}" for number in range(count)]
    parts = split(ids, seed)
    assert sorted(one for part in parts.values() for one in part) == sorted(ids)
    assert min(map(len, parts.values())) >= 6
    assert parts == split(reversed(ids), seed) != split(ids, seed + 1)
