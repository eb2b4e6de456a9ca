from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from assay_core.bounded_yaml import MAX_BYTES, YamlError, line_of, load_yaml

documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=8), inner, max_size=4),
    max_leaves=12,
)


@given(documents)
def test_ordinary_documents_load_unchanged(document):
    assert load_yaml(yaml.safe_dump(document).encode()) == document


@given(st.binary(max_size=60) | st.text("[]{}:-&*a1 \n!?'\"", max_size=40).map(str.encode))
def test_any_bytes_load_as_the_library_reads_them_or_give_our_error(source):
    with suppress(YamlError):
        assert load_yaml(source) == yaml.load(source, Loader=yaml.CSafeLoader)


def test_ordinary_aliases_work():
    assert load_yaml(b"a: &x [1, 2]\nb: *x") == {"a": [1, 2], "b": [1, 2]}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (BOMB, "aliases"),
        ("a: &a [*a]", "aliases"),
        ("[" * 100_000, "nest"),
        ("#" * (MAX_BYTES + 1), "MiB"),
        ("day: 2026-13-45", "month"),
        ("a: !!python/object/apply:os.getcwd []", "constructor"),
    ],
    ids=["bomb", "cycle", "deep", "huge", "date", "object"],
)
def test_refusals_name_their_cause(source, cause):
    with pytest.raises(YamlError, match=cause):
        load_yaml(source.encode())


def test_lines_are_found_for_errors_and_for_values():
    with pytest.raises(YamlError) as refusal:
        load_yaml(b"a: 1\nb: 2\n c: 3\n")
    assert refusal.value.line == 3
    source = b"id: x\nlist:\n  - a: 1\n  - a: 2\n    b: 3\n"
    assert [line_of(source, path) for path in (["id"], ["list", 1, "b"], ["list", 1, "absent"])] == [1, 5, 4]
