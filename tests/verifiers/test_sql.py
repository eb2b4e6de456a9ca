import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench_server.grading.verifiers import sql
from bench_server.grading.verifiers.registry import UnusableReference

GAPS = "formula,gap (eV),sites,plane\nSi,1.1,2,001\nGe,0.7,10,111\nGaN,3.4,9,100\nCu,n/a,1,110\n"


def from_sql(query, file="gaps.csv", **more):
    return {"from_sql": {"file": file, "query": query} | more}


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "a name?#"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE runs (e); INSERT INTO runs VALUES (-2), (-5)")
    return {"gaps.csv": GAPS, "data/runs.db": path}


@pytest.mark.parametrize(
    ("verify", "value", "beside", "right", "wrong"),
    [
        ("numerical_range", from_sql('SELECT avg("gap (eV)") FROM gaps'), {"tolerance": 0.01}, "1.73", "1.3"),
        ("numerical_range", {"min": from_sql("SELECT max(sites) FROM gaps"), "max": 10.5}, {}, "10", "9"),
        ("exact_match", from_sql("SELECT formula FROM gaps WHERE plane = '001'"), {}, "It is Si.", "SiC"),
        ("exact_match", from_sql("SELECT count(*) FROM gaps WHERE formula != '\"'"), {}, "4", "44"),
        ("exact_match", from_sql("SELECT sum(e) FROM runs;", "data/runs.db"), {}, "−7", "7"),
        (
            "quantity",
            from_sql("SELECT min(e) FROM runs", "data/runs.db"),
            {"unit": "eV", "tolerance": 0},
            "-5000 meV",
            "-5 J",
        ),
        ("contains_all", from_sql("SELECT formula FROM gaps WHERE sites > 2", all_rows=True), {}, "GaN, Ge", "GaN"),
        (
            "answer_json_numeric",
            {
                "checks": [
                    {"key": "n", "expected": from_sql("WITH t AS (SELECT sites FROM gaps) SELECT sum(sites) FROM t")}
                ]
            },
            {},
            '{"n": 22}',
            '{"n": 21}',
        ),
    ],
)
def test_a_query_stands_for_a_value(grade_with, folder, verify, value, beside, right, wrong):
    assert grade_with(folder, verify, value, right, **beside).passed is True
    assert grade_with(folder, verify, value, wrong, **beside).passed is False


@given(st.lists(st.decimals(-999, 999, places=2), min_size=1, max_size=8), st.sampled_from([",", ";", "\t"]))
def test_the_expected_value_follows_the_data(grade_with, numbers, delimiter):
    cells = [str(number) if delimiter == "," else str(number).replace(".", ",") for number in numbers]
    table = f"\ufeffMeasured\r\n\r\nid{delimiter}x\r\n" + "".join(f"a{delimiter}{cell}\r\n" for cell in cells)
    value = from_sql("SELECT sum(x) FROM t", "t.csv")
    for offset, passed in ((0, True), (1, False)):
        answer = str(sum(numbers) + offset)
        assert grade_with({"t.csv": table}, "numerical_range", value, answer, tolerance=1e-6).passed is passed


def test_a_comment_is_no_row_but_a_numbered_sample_is(grade_with):
    table = "id,x\n# in eV, at 0 K\n#1,2\n#2,3\n#end\n"
    assert grade_with({"t.csv": table}, "exact_match", from_sql("SELECT sum(x) FROM t", "t.csv")).expected == "5"


def test_the_agents_copy_of_the_data_is_not_read(grade_with, folder):
    verdict = grade_with(folder, "exact_match", from_sql("SELECT count(*) FROM gaps"), "1", {"gaps.csv": "a\n1\n"})
    assert (verdict.passed, verdict.expected) == (False, "4")
    assert "4" not in verdict.reason


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT e FROM runs WHERE e > 0", "no row"),
        ("SELECT e FROM runs", "more rows than 1"),
        ("SELECT 1, 2", "one column"),
        ("SELECT max(e) FROM runs WHERE e > 0", "NULL"),
        ("SELECT 1e999", "finite"),
        ('SELECT avg("energy") FROM runs', "no such column: energy"),
        ("SELECT random()", "random"),
        ("SELECT length(zeroblob(1e8))", "too big"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("DELETE FROM runs RETURNING e", "only read"),
        ("PRAGMA user_version", "only read"),
        ("ATTACH '{folder}/new.db' AS other", "only read"),
        ("VACUUM INTO '{folder}/new.db'", "only read"),
    ],
)
def test_a_bad_query_changes_nothing_and_is_not_the_agents_fault(grade_with, folder, tmp_path, query, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    value = from_sql(query.format(folder=tmp_path), "data/runs.db")
    verdict = grade_with(folder, "numerical_range", value, "0", tolerance=100)
    assert (verdict.passed, verdict.reason) == (None, "the question's query gave no usable expected value")
    assert cause in verdict.expected
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_endless_query_is_stopped(grade_with, folder, monkeypatch):
    monkeypatch.setattr(sql, "QUERY_SECONDS", 0.05)
    value = from_sql("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n")
    verdict = grade_with(folder, "exact_match", value, "1")
    assert (verdict.passed, verdict.expected) == (None, "gaps.csv: the query took more than 0.05 s")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "x\n9\n10\nabout 3\n", "'about 3'"),
        ("t.csv", "n,x\na,1,5\n", "more cells than the header"),
        ("t.csv", "x,x\n1,2\n", "duplicate column"),
        ("t.csv", "x\n", "a row of data"),
        ("t.csv", b"x\n\xff", "UTF-8"),
        ("t.db", "x\n1\n" * 100, "not a database"),
    ],
)
def test_bad_data_is_named(grade_with, name, content, cause):
    verdict = grade_with({name: content}, "exact_match", from_sql("SELECT max(x) FROM t", name), "9")
    assert verdict.passed is None
    assert cause in verdict.expected


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (from_sql("SELECT 1", "../other/gaps.csv"), "relative path"),
        (from_sql(" "), "query"),
        (from_sql("SELECT 1") | {"tolerance": 1}, "only key"),
        (from_sql("SELECT 1"), "tolerance"),
    ],
)
def test_an_unusable_query_is_refused_without_its_data(grade, value, cause):
    with pytest.raises(UnusableReference, match=cause):
        grade("numerical_range", value)
