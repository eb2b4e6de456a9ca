"""What becomes of awkward text on its way out."""

import io
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf import PdfReader

from control_plane.export.pdf import pdf_report
from control_plane.export.redaction import Redactor
from control_plane.export.report import Bar, Report, _commonest
from control_plane.export.sheets import cell


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\r=1", "  =1", "＝1"])
def test_a_formula_stays_text(text):
    assert cell(text) == f"'{text}"


def test_other_cells_are_untouched():
    assert [cell(value) for value in ("a = b", -1.5, None)] == ["a = b", -1.5, None]


@given(st.lists(st.sampled_from([b"sk-planted", b"sk-planted-longer", b"sk-", b" x"]), max_size=12), st.integers(1, 30))
def test_a_key_is_masked_wherever_the_chunks_end(pieces, size):
    data, keys = b"".join(pieces), Redactor(["sk-planted", "sk-planted-longer", "x"])
    masked = b"".join(keys.stream(data[start : start + size] for start in range(0, len(data), size)))
    assert masked == data.replace(b"sk-planted-longer", b"[redacted]").replace(b"sk-planted", b"[redacted]")


def test_a_report_counts_the_faults_that_it_leaves_out():
    assert (_commonest(Counter("abbcde")), _commonest(Counter("abc"))) == ("b; a; c; and 2 more", "a; b; c")


def test_a_pdf_keeps_or_spells_out_every_script():
    long = "铜" * 3000
    report = Report(
        "ΔG Медь 铜 ש \0 {nb}", [], {"a": "b"}, {"c": [Bar(long, 0.5, "d")]}, [(long, *"1234", long)], {"e": long}
    )
    text = "".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf_report(report))).pages)
    assert "ΔG Медь [U+94DC] [U+05E9] [U+0000] {nb}" in text
    assert "given as code points" in text
