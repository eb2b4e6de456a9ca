import subprocess
import sys
from pathlib import Path

import pytest

from assay_core.question import Criterion, Reference
from bench_server.grading.verifiers.registry import VERIFIERS, UnusableReference, build_verifier

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("verify", "value", "cause"),
    [
        ("telepathy", 1, "no verifier named 'telepathy'"),
        ("exact_match", " ", "expected"),
        ("exact_match", None, "expected"),
        ("exact_match", float("nan"), "finite"),
        ("contains_all", ["a", ["b", float("inf")]], "finite"),
        ("answer_json_numeric", {"key": "k", "allowed_values": [float("nan")]}, "finite"),
        ("numerical_range", 1.5, "tolerance"),
        ("numerical_range", {"expected": float("nan"), "tolerance": 1}, "finite"),
        ("numerical_range", {"min": 2, "max": 1}, "min must not exceed max"),
        ("quantity", "1 eV", "tolerance"),
        ("contains_all", [], "tokens"),
        ("contains_all", ["a", ""], "tokens.1"),
        ("artifact_exists", "../a", "relative path"),
        ("text_file_contains_all", {"filename": "/etc/hosts", "tokens": ["a"]}, "relative path"),
        ("text_file_contains_all", "a", "must be a mapping"),
        ("text_file_regex", {"filename": "a", "pattern": "("}, "not a valid regular expression"),
        ("text_file_regex", {"filename": "a", "pattern": "a", "flags": "loud"}, "flags"),
        ("text_file_regex", {"filename": "a", "if_pattern": "a"}, "then_pattern"),
        ("text_file_numeric_range", {"filename": "a", "checks": [{"key": "k", "expected": 1}]}, "tolerance"),
        ("text_file_kpt_path", {"filename": "a", "required_points": [[0, 0]]}, "required_points"),
        ("answer_json_numeric", {"json_path": "a"}, "expected, min, max"),
        ("struct_file_atom_count", {"element": "Xx", "expected": 1}, "element"),
        ("struct_file_atom_count", {}, "expected"),
        ("struct_file_formula", {"formula": "Fe2(O3"}, "formula"),
        ("struct_file_space_group", {"expected_number": 231}, "230"),
    ],
)
def test_an_unusable_reference_is_refused_in_one_line(grade, verify, value, cause):
    with pytest.raises(UnusableReference, match=cause) as refusal:
        grade(verify, value)
    assert "\n" not in str(refusal.value)


def test_a_missing_reference_is_named():
    with pytest.raises(UnusableReference, match="needs a reference whose key is 'gap'"):
        build_verifier(Criterion(id="gap", criterion="", verify="struct_file_parsable"), None)


def test_params_fill_in_only_what_the_reference_lacks(grade):
    params, files = {"path": "a", "substrings": ["x"], "filename": "b"}, {"a": "y", "b": "x"}
    assert grade("text_file_contains_all", None, files=files, params=params).passed is True
    assert grade("text_file_contains_all", {"path": "a"}, files=files, params=params).passed is False
    assert grade("text_file_contains_all", {"must_cover": ["y"]}, files=files, params=params).passed is False
    assert grade("numerical_range", 1, "1.5", params={"tolerance": 1}).passed is True
    assert grade("numerical_range", 1, "1.5", params={"tolerance": 1}, tolerance=0).passed is False


def test_an_unknown_unit_is_a_slow_problem():
    criterion = Criterion(id="c", criterion="", verify="quantity")
    for unit, count in (("eV/atom", 0), ("blorp", 1)):
        verifier = build_verifier(criterion, Reference(key="c", value=1, tolerance=0, unit=unit))
        assert len(verifier.slow_problems()) == count


def test_building_imports_no_heavy_library():
    program = """
import sys
from assay_core.question import Criterion, Reference
from bench_server.grading.verifiers.registry import build_verifier
for verify, value in [("struct_file_formula", {"formula": "MoS2"}), ("quantity", "1 eV")]:
    build_verifier(Criterion(id="c", criterion="", verify=verify), Reference(key="c", value=value, tolerance=1))
print(sorted({"numpy", "scipy", "pymatgen", "pint"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=CHECKOUT, text=True) == "[]\n"


def test_every_verifier_is_documented():
    pages = (CHECKOUT / "docs" / name for name in ("verifiers.md", "structure-verifiers.md", "judges.md"))
    manual = "".join(page.read_text(encoding="utf-8") for page in pages if page.exists())
    assert [name for name in VERIFIERS if f"`{name}`" not in manual] == []
