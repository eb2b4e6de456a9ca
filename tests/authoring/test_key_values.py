"""Altering a question's key values, finding them given away, and keeping them intact in a draft's text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.question import Question
from bench_server.drafts.key_values import altered_copies, leaks
from bench_server.grading.verifiers.numbers import read_numbers
from control_plane.authoring.question_text import parse, to_yaml
from tests.support.banks import question


def asking(verify, value, **reference):
    return Question.model_validate(question("q", {"result": (verify, {"value": value, **reference})}))


@given(st.floats(1e-15, 1e15), st.sampled_from([1, -1]), st.sampled_from([".4g", ".3e"]))
def test_a_stated_value_moves_by_30_percent(size, sign, form):
    copies = altered_copies(asking("numerical_range", sign * size, tolerance=0), f"Fe2O3: {sign * size:{form}}", {})
    stated = [number.value for copy in copies for number in read_numbers(copy.answer)]
    assert stated == pytest.approx([sign * size * 1.3, sign * size * 0.7], rel=1e-3, abs=0)
    assert [copy.aimed_at for copy in copies] == [{"result"}] * 2


def test_only_key_values_are_altered_in_answers_and_files():
    [higher, _] = altered_copies(asking("quantity", "1.12 eV", tolerance=0.01), "1120 meV at 300 K", {})
    assert higher.answer == "1456 meV at 300 K"
    [reworded] = altered_copies(asking("exact_match", "rutile"), "It is Rutile at 300 K.", {})
    assert reworded.answer == "It is … at 300 K."
    rule = {"filename": "INCAR", "checks": [{"key": "ENCUT", "expected": 500, "tolerance": 0}]}
    [_, lower] = altered_copies(asking("text_file_numeric_range", rule), "Done.", {"INCAR": "ENCUT = 500\nNSW = 9"})
    assert lower.files == {"INCAR": "ENCUT = 350\nNSW = 9"}


def test_an_input_gives_a_value_away_but_not_by_chance():
    table = "\n".join(f"{2 + step * 0.007:.3f}" for step in range(200))
    inputs = {"note.txt": "rho = 2.709", "curve.csv": table, "results.csv": table + "\n2.71"}
    found = leaks(asking("numerical_range", 2.71, tolerance=0.02), inputs)
    assert [leak.place for leak in found] == ["note.txt", "results.csv"]


@given(st.lists(st.text(max_size=12) | st.sampled_from(["a long run of words", " ", "\n", "007", "1e-3", "no"])))
def test_text_survives_the_way_through_yaml(words):
    fields = {"intent": " ".join(words), "tags": words}
    assert parse(to_yaml(fields)) == fields
