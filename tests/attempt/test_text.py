import json

from hypothesis import given
from hypothesis import strategies as st

from assay_core.models.text import clean_json
from control_plane.attempt.sandbox.base import Output

KEY = "sk-planted-0123456789"
texts = st.lists(st.text(max_size=3) | st.sampled_from([KEY, "\ud800", "\udfff"]), max_size=4).map("".join)
documents = st.recursive(
    texts | st.floats(), lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=6
)


@given(documents)
def test_cleaned_json_is_strict_utf8_without_the_key(document):
    encoded = json.dumps(clean_json(document, KEY), ensure_ascii=False, allow_nan=False).encode()
    assert KEY.encode() not in encoded


@given(st.lists(st.binary(max_size=30)), st.integers(2, 40))
def test_output_keeps_its_start_and_end_however_it_arrives(chunks, limit):
    output, whole = Output(limit), b"".join(chunks)
    for chunk in chunks:
        output.add(chunk)
    if len(whole) <= limit:
        assert output.data == whole
    else:
        assert output.data.startswith(whole[: limit // 2] + f"\n[output cut: {len(whole) - limit} of".encode())
        assert output.data.endswith(b"]\n" + whole[limit // 2 - limit :])
