import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.question import Criterion, Reference
from bench_server.grading.verifiers import text_files
from bench_server.grading.verifiers.registry import build_verifier


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        ("out.json", "run/out.json", "about.json"),
        ("POSCAR", "POSCAR", "poscar"),
        ("POSCAR", "a/POSCAR", "a.POSCAR"),
        ("slab_*.cif", "slab_1.cif", "slab_1.cif.bak"),
        ("relax/INCAR", "work/relax/INCAR", "static/INCAR"),
        ("out/**/*.cif", "out/a.cif", "other/a.cif"),
        ("out/**/*.cif", "out/b/c/a.cif", "b/c/a.cif"),
        ("*_POSCAR", "MoS2_POSCAR", "POSCAR"),
        ("Si[100].cif", "Si[100].cif", "Si.cif"),
        (".png", "plot.png", "png.txt"),
        ("plots/", "plots/a.png", "myplots/a.png"),
    ],
)
def test_artifact_exists(grade, value, right, wrong):
    assert grade("artifact_exists", value, files={right: "x"}).passed is True
    assert grade("artifact_exists", value, files={wrong: "x"}).passed is False
    assert grade("artifact_exists", value, files={right: " \n"}).passed is False


def test_root_means_the_top_level(grade):
    assert grade("artifact_exists", "a.md", files={"a.md": "x"}, workspace_resolve="root").passed is True
    assert grade("artifact_exists", "a.md", files={"d/a.md": "x"}, workspace_resolve="root").passed is False


@given(st.permutations([("a.txt", "no"), ("b.txt", "yes"), ("old/c.txt", "no")]))
def test_neither_upload_order_nor_guessing_picks_the_file(grade, uploads):
    reference, files = {"filename": "*.txt", "tokens": ["yes"]}, dict(uploads)
    assert grade("text_file_contains_all", reference, files=files).passed is False
    assert grade("text_file_contains_all", reference, files=files | {"a.txt": "yes"}).passed is True


@pytest.mark.parametrize(
    ("content", "reason"), [(b"\xff\xfeyes", "a.txt: it is not UTF-8 text"), ("\n", "a.txt: it is empty")]
)
def test_an_unreadable_file_fails_with_its_cause(grade, content, reason):
    verdict = grade("text_file_regex", {"filename": "a.txt", "pattern": ".*"}, files={"a.txt": content})
    assert (verdict.passed, verdict.reason) == (False, reason)


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        ({"tokens": ["LWAVE = .TRUE.", "LWAVE=.TRUE."]}, "lwave  =.true.", "LWAVE = .FALSE."),
        ({"tokens": ["ISMEAR = 1", "SIGMA = 0.1"]}, "ISMEAR=1\nSIGMA=0.10", "ISMEAR=10\nSIGMA=0.1"),
        ({"must_cover": ["count", 20]}, "count: 20.0", "count: 2026"),
        ({"tokens": ["Co"], "flags": ["case_sensitive"]}, "Co", "CO"),
        ({"tokens": ["Co"], "flags": ["-i"], "case_sensitive": True}, "CO", "Ni"),
        ({"tokens": ["a  b"], "normalize_whitespace": False}, "a  b", "a b"),
    ],
)
def test_text_file_contains_all(grade, reference, right, wrong):
    assert grade("text_file_contains_all", {"filename": "f"} | reference, files={"f": right}).passed is True
    assert grade("text_file_contains_all", {"filename": "f"} | reference, files={"f": wrong}).passed is False


@pytest.mark.parametrize(
    ("pattern", "flags", "right", "wrong"),
    [
        ("^b$", "im", "a\r\nB\r\n", "ab"),
        ("(?im)^b$", [], "a\nB", "ab"),
        ("(?m)^b$", "i", "a\nB", "ab"),
        ("a.b", "is", "A\nb", "ab"),
        ("a.b", "case_insensitive", "A b", "a\nb"),
        ("^a", ["case_sensitive"], "\ufeffa", "A"),
    ],
)
def test_text_file_regex(grade, pattern, flags, right, wrong):
    reference = {"filename": "f", "pattern": pattern, "flags": flags}
    assert grade("text_file_regex", reference, files={"f": right}).passed is True
    assert grade("text_file_regex", reference, files={"f": wrong}).passed is False


@pytest.mark.parametrize(
    ("files", "passed"),
    [
        ({"INPUT": "kspacing 0.1"}, True),
        ({"INPUT": "kspacing 9", "KPT": "Gamma"}, False),
        ({"INPUT": "ecut 50", "KPT": "Gamma"}, True),
        ({"INPUT": "ecut 50"}, False),
        ({}, False),
    ],
)
def test_conditional_regex(grade, files, passed):
    reference = {"if_filename": "INPUT", "if_pattern": "kspacing", "then_pattern": r"kspacing 0\."}
    reference |= {"else_filename": "KPT", "else_pattern": "Gamma"}
    assert grade("text_file_regex", reference, files=files).passed is passed


def test_a_condition_without_else_still_needs_its_file(grade):
    reference = {"filename": "f", "if_pattern": "a", "then_pattern": "b"}
    assert grade("text_file_regex", reference, files={"f": "c"}).passed is True
    assert grade("text_file_regex", reference).passed is False


def test_a_runaway_pattern_leaves_the_criterion_unjudged(grade, monkeypatch):
    monkeypatch.setattr(text_files, "REGEX_SECONDS", 0.05)
    verdict = grade("text_file_regex", {"filename": "f", "pattern": r"^(a|aa)+\1$"}, files={"f": "a" * 5000 + "b"})
    assert verdict.passed is None


NEAR_5 = {"key": "k", "expected": 5, "tolerance": 0.1}
UP_TO_5 = {"key": "k", "min": 0, "max": 5}


@pytest.mark.parametrize(
    ("name", "rule", "right", "wrong"),
    [
        ("INCAR", NEAR_5, "K=5.1", "KK=5"),
        ("INCAR", NEAR_5, "a = 1; k = 5 eV, was 7 # 8", "! k = 5"),
        ("INCAR", NEAR_5, "k = 1\nk = 0.5D+01", "k = 5\nk = 1"),
        ("INCAR", NEAR_5, "k = 5\nSYSTEM = k=1 test", "SYSTEM = k=5 test"),
        ("INCAR", NEAR_5 | {"occurrence": "first"}, "k 5\nk 1", "k 1\nk 5"),
        ("pw.in", NEAR_5, "j=1, k=5d0, m=2", "k=5d1"),
        ("pw.in", {"key": "k", "allowed_values": ["scf"]}, "k='scf',n=1", "k='nscf',n=1"),
        ("INCAR", {"key": "k", "max": 0}, "k = 0", "k = 0.1"),
        ("in.lmp", NEAR_5, "k lj/cut 5", "kk 5"),
        ("a.md", NEAR_5, "- **k**: 5 eV", "- **k**: unknown"),
        ("INCAR", UP_TO_5, "k = 0 5", "k = 1 NaN"),
        ("INCAR", UP_TO_5 | {"component_count_allowed": [3]}, "k = 2*1.5 4", "k = 1 1"),
        ("INPUT", UP_TO_5 | {"if_component_count_in": [3], "component": 3}, "k 9", "k 1 1 9"),
        ("INPUT", UP_TO_5 | {"component": 2}, "k 9 1", "k 1"),
        ("INCAR", UP_TO_5 | {"allow_missing_key": True}, "a = 9", "k = 9"),
        ("INCAR", UP_TO_5, "k = 1", "k = 999999999*1"),
        ("INCAR", {"key": "k", "allowed_values": ["Fast"]}, "k = Fast  the algorithm", "k = Fast or Normal"),
        ("INCAR", {"key": "k", "allowed_values": ["Fast"]}, "k = Fast, the default", "k = Fast, Normal"),
        ("a.txt", {"key": "k", "allowed_values": ["fcc"]}, "k: fcc (relaxed)", "k: fcc, bcc"),
        ("a.in", {"key": "k", "allowed_values": ["lj/cut"]}, "k lj/cut 2.5", "k hybrid lj/cut"),
        ("a.json", {"key": "k", "allowed_values": ["direct"]}, '{"k": "direct"}', '{"k": "direct forbidden"}'),
        ("a.csv", {"key": "k", "allowed_values": ["fcc"]}, "id,k\n1,fcc", "id,k\n1,fcc or bcc"),
        ("INCAR", {"key": "k", "allowed_values": [True]}, "k = .TRUE.", "k = F"),
        ("INCAR", {"key": "k", "allowed_values": ["Fast", 2]}, "k = 2.0", "k = VeryFast"),
        ("INCAR", NEAR_5 | {"min": 0, "max": 1}, "k = 5", "k = 1"),
        ("a.json", NEAR_5, '{"fit": {"k": 5}}', '{"k": 1, "fit": {"k": 5}}'),
        ("a.json", NEAR_5, '{"k": {"value": "5 eV", "error": 1}}', '{"k": NaN}'),
        ("a.json", NEAR_5, '[{"k": 5}, {"k": 9}]', json.dumps([{"k": guess} for guess in range(10)])),
        ("a.json", NEAR_5 | {"key": "a.1.k"}, '{"a": [0, {"k": 5}]}', '{"a": [{"k": 5}]}'),
        ("a.json", UP_TO_5, '[{"k": 1}, {"k": [2, 3]}]', '[{"k": 9}, {"k": 1}]'),
        ("a.json", UP_TO_5, '{"k": [1, "2"]}', '{"k": [1, "none", 9]}'),
        ("a.json", UP_TO_5, '{"k": 1}', '{"k": true}'),
        ("a.json", UP_TO_5, '{"k": 1}', "[" * 100_000),
        ("a.jsonl", UP_TO_5, '{"k": 1}\n{"k": 2}', '{"k": 1}\n{"k": 9}'),
        ("a.csv", UP_TO_5, "n,mean_k_eV\n7,1\n8,2", "n,mean_k_eV\n1,9\n2,2"),
        ("a.csv", UP_TO_5, "k,k_error\n1,9", "k_low,k_high\n1,2"),
        ("a.csv", UP_TO_5, "k\n1\n2", "k\n"),
        ("a.csv", UP_TO_5, "Results, final\n\nn,k\n7,1", "n,k\n1,\n2,2"),
        ("a.csv", NEAR_5, "Results;\nn;k\n1;4,95\n;", "n;k\n1;5,5"),
        ("a.csv", NEAR_5, "value,name\n5,k\n9,m", "value,name\n9,k\n5,m"),
        ("a.csv", NEAR_5, "n;k\n1;4,950", "n;k\n1.5;4,950"),
        ("a.csv", NEAR_5, 'n,k\n"1,5","4,950"', 'n,k\n1,"4,950"'),
        ("a.csv", NEAR_5 | {"expected": 1410.5}, "n;k\n1;1.410,5", "n;k\n1;1,4105"),
        ("a.csv", {"key": "k", "min": 1000}, "n;k\n1;1 410,5", "n;k\n1;410,5"),
        ("a.csv", UP_TO_5, "n,k\n1,2", "n,k\n1,(2)"),
        ("a.csv", UP_TO_5, "n,k\n1,2", "n,k\n1,2-"),
        ("a.csv", UP_TO_5, "```csv\nn,k\n-,[eV]\n1,2\n```", "n,k\nFeO,-\n1,2"),
        ("a.md", UP_TO_5, "# Fit\n\n| n | k |\n|---|--:|\n| 9 | 2 |", "| n | k |\n|---|---|\n| 2 | 9 |"),
        ("a.json", {"key": "k", "allowed_values": ["fcc"]}, '{"k": " ｆｃｃ "}', '{"k": null}'),
        ("a.csv", NEAR_5, "name,value\nk,5\nm,9", "name,value\nk,9\nm,5"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_text_file_numeric_range(grade, name, rule, right, wrong):
    reference = {"filename": name, "checks": [rule]}
    assert grade("text_file_numeric_range", reference, files={name: right}).passed is True
    assert grade("text_file_numeric_range", reference, files={name: wrong}).passed is False


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["a.json", "a.csv", "INCAR", "INPUT"]))
def test_every_layout_gives_back_the_float_written(grade, value, name):
    layouts = {"a.json": '{{"k": {}}}', "a.csv": "n,k\n1,{}\n", "INCAR": "K = {}\n", "INPUT": "k {}\n"}
    reference = {"filename": name, "key": "k", "min": value, "max": value}
    assert grade("text_file_numeric_range", reference, files={name: layouts[name].format(value)}).passed


@given(st.text('k=:;,"\t\n#*{}[]1. \0', max_size=30), st.sampled_from(["a.json", "a.csv", "INCAR"]))
def test_garbage_fails_without_raising(grade, text, name):
    reference = {"filename": name, "key": "k", "min": -2, "max": -1}
    assert grade("text_file_numeric_range", reference, files={name: text}).passed is False


@pytest.mark.parametrize(
    ("answer", "passed"),
    [
        ('Done. <eval_results>{"fit": {"f": 0.1}}</eval_results>', True),
        ('<eval_results>\n```json\n{"fit": {"f": "0.02"}}\n```\n</eval_results>', True),
        ('<eval_results>{"fit": {"f": 0}}</eval_results> no: <eval_results>{"fit": {"f": 1}}</eval_results>', False),
        ('<eval_results>{"fit": {"f": NaN}}</eval_results>', False),
        ('<eval_results>{"fit": {"f": false}}</eval_results>', False),
        ("<eval_results>f = 0.05</eval_results>", False),
        ("0.05", False),
    ],
)
def test_json_in_the_answer(grade, answer, passed):
    reference = {"json_path": "fit.f", "target": 0.05, "tolerance": 0.05}
    assert grade("answer_json_numeric", reference, answer, {"a.json": '{"fit": {"f": 0.05}}'}).passed is passed


@pytest.mark.parametrize("named", [{"filename": "a.json"}, {}])
def test_json_in_a_file(grade, named):
    checks = [{"key": "e.0", "expected": 2, "tolerance": 1, "max": 2}, {"key": "kind", "allowed_values": ["fcc"]}]

    def passes(**document):
        files = {"a.json": json.dumps(document), "other.json": "{"}
        return grade("answer_json_numeric", named | {"checks": checks}, files=files).passed

    assert passes(e=[1], kind="FCC") is True
    assert passes(e=[2.5], kind="fcc") is False
    assert passes(e=[1], kind="bcc") is False
    assert passes(kind="fcc") is False


def test_guessing_with_several_json_files_fails(grade):
    files = {"a.json": '{"k": 5}', "b.json": '{"k": 6}'}
    assert grade("answer_json_numeric", {"checks": [NEAR_5]}, files=files).passed is False


def test_json_file_artifacts(grade):
    reference = {"filename": "m.json", "required_keys": ["runs"], "path_key": "file"}
    files = {"out/m.json": '{"runs": [{"file": "a.cif"}, {"file": "./out/b.cif"}]}', "out/a.cif": "x", "out/b.cif": "x"}
    assert grade("json_file_artifacts", reference, files=files).passed is True
    assert grade("json_file_artifacts", reference, files=files | {"out/b.cif": ""}).passed is False
    assert grade("json_file_artifacts", reference, files=files | {"out/m.json": '{"file": "a.cif"}'}).passed is False
    assert grade("json_file_artifacts", "m.json", files={"m.json": "prose"}).passed is False


GAMMA, X, M = [0, 0, 0], [0.5, 0, 0], [0.5, 0.5, 0]
VASP_PATH = "path\n20\nLine-mode\nrec\n0 0 0 ! G\n.5 0 0 X\n\n0.5 0.5 0 1\n0 0 0\n"


@pytest.mark.parametrize(
    ("text", "reference", "passed"),
    [
        (VASP_PATH, {"required_points": [GAMMA, X, M, GAMMA]}, True),
        (VASP_PATH, {"required_points": [M, X]}, False),
        (VASP_PATH, {"required_points": [M, X], "require_order": False}, True),
        (VASP_PATH, {"required_points": [[0.5, 0, 1]]}, False),
        (VASP_PATH.replace("Line-mode", "Gamma"), {"required_points": [X]}, False),
        ("K_POINTS\n2\nLine\n0 0 0 20\n0.5 0 0 1\n", {"required_points": [GAMMA, X]}, True),
        ("20 0 0 0\n20 0.5 0 0\n", {"required_points": [GAMMA, X], "require_line_mode": False}, True),
    ],
)
def test_text_file_kpt_path(grade, text, reference, passed):
    assert grade("text_file_kpt_path", {"filename": "KPT"} | reference, files={"KPT": text}).passed is passed


@pytest.mark.parametrize(
    ("allowed", "right", "wrong"),
    [
        ("[8, 10]", [8.0, 10.0], [10, 8]),
        ("[8,10]", [8, 10], [8, 10, 12]),
        ("[8, 10]", ["8", "10"], [8]),
        ("[1, 0]", [1, -0.0], [True, False]),
        ('[[1, 2], "Fe"]', [[1.0, 2], "fe"], [1, 2, "Fe"]),
        ("[8]", [8], 8),
        ("[1 1 0]", "[1 1 0]", "[1 0 0]"),
    ],
)
def test_an_allowed_list_is_compared_by_value(grade, allowed, right, wrong):
    value = {"filename": "a.json", "key": "k", "allowed_values": [allowed]}
    assert grade("answer_json_numeric", value, files={"a.json": json.dumps({"k": right})}).passed is True
    assert grade("answer_json_numeric", value, files={"a.json": json.dumps({"k": wrong})}).passed is False


@pytest.mark.parametrize(
    ("line", "passed"),
    [("K = 650 (1.3 x 499)", True), ("K = 500 (650 is safer)", False), ("K = (650) (3)", False), ("K = 650 3", False)],
)
def test_a_bracket_after_a_value_begins_a_remark(grade, line, passed):
    value = {"filename": "INCAR", "key": "K", "expected": 650, "tolerance": 0}
    assert grade("text_file_numeric_range", value, files={"INCAR": line}).passed is passed


@pytest.mark.parametrize(
    ("verify", "value"),
    [
        ("text_file_contains_all", {"filename": "*.json", "tokens": [2]}),
        ("text_file_regex", {"filename": "*.json", "pattern": "2"}),
        ("text_file_numeric_range", {"filename": "*.json", "key": "k", "min": 2}),
        ("answer_json_numeric", {"filename": "*.json", "key": "k", "expected": 2}),
        ("answer_json_numeric", {"key": "k", "expected": 2}),
    ],
)
def test_a_copied_input_neither_spoils_nor_hides_the_agents_own_file(submit, verify, value):
    verifier = build_verifier(Criterion(id="c", criterion="", verify=verify), Reference(key="c", value=value))

    def passed(given, own):
        files = {"given.json": json.dumps({"k": given}), "out/own.json": json.dumps({"k": own})}
        return verifier.check(replace(submit(files=files), copied_inputs=frozenset({"given.json"}))).passed

    assert passed(given=1, own=2) is True
    assert passed(given=2, own=1) is False


@pytest.mark.parametrize(
    ("verify", "value", "passed"),
    [
        ("artifact_exists", "*.json", False),
        ("artifact_exists", ".json", False),
        ("struct_file_count", {"pattern": "*.json", "expected": 1}, False),
        ("text_file_regex", {"filename": "*.json", "pattern": "2"}, False),
        ("answer_json_numeric", {"key": "k", "expected": 2}, False),
        ("answer_json_numeric", {"filename": "chosen.json", "key": "k", "expected": 2}, True),
    ],
)
def test_a_copied_input_counts_only_where_the_reference_names_it(submit, verify, value, passed):
    verifier = build_verifier(Criterion(id="c", criterion="", verify=verify), Reference(key="c", value=value))
    submission = submit(files={"chosen.json": '{"k": 2}'})
    assert verifier.check(submission).passed is True
    assert verifier.check(replace(submission, copied_inputs=frozenset({"chosen.json"}))).passed is passed


@pytest.mark.parametrize(
    ("verify", "value"), [("struct_file_count", {"pattern": "*.xyz", "expected": 1}), ("struct_file_parsable", "*.xyz")]
)
def test_a_copied_input_is_not_one_of_a_set_of_deliverables(submit, verify, value):
    verifier = build_verifier(Criterion(id="c", criterion="", verify=verify), Reference(key="c", value=value))
    submission = submit(files={"broken.xyz": "2\n\nH 0 0 0", "mended.xyz": "1\n\nH 0 0 0"})
    assert verifier.check(submission).passed is False
    assert verifier.check(replace(submission, copied_inputs=frozenset({"broken.xyz"}))).passed is True
