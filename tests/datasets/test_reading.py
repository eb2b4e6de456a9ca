import io
import zipfile
from contextlib import suppress

import openpyxl
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from assay_core.errors import InvalidInput
from assay_core.question_file import QuestionWriter
from control_plane.datasets.table import MAX_FILE_BYTES, MAX_ROWS, MAX_UNPACKED_BYTES
from tests.datasets.tables import WRITERS, delimited, imported, references, workbook

CLEAN = [["question", "answer"], ["Gap, in eV?", "1.12"], ['Line one\n"two"; é 硅?', "007"], ["Count?", "1200"]]
CELLS = st.text('ab é硅,;|"\n\t07', min_size=1, max_size=12).map(str.strip).filter(bool)


def archive(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as made:
        for name, content in entries.items():
            made.writestr(name, content)
    return file.getvalue()


@settings(max_examples=25)
@given(st.lists(st.tuples(CELLS, CELLS.map("x{}".format)), min_size=1, max_size=5))
def test_every_format_gives_the_same_bank_and_keeps_every_row(rows):
    banks = [imported(write([CLEAN[0], *rows]), suffix).questions for suffix, write in WRITERS.items()]
    assert all(bank == banks[0] for bank in banks)
    for (text, answer), question in zip(rows, banks[0], strict=True):
        assert question["human_prompt_seed"].startswith(text + "\n\n")
        assert question["reference_answers"][0]["value"] in (answer, {"text": answer})


@given(st.sampled_from(list(WRITERS)), st.integers(0, 5000), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(suffix, position, junk):
    whole = WRITERS[suffix](CLEAN)
    position %= len(whole)
    with suppress(InvalidInput):
        report = imported(whole[:position] + junk + whole[position + 2 :], suffix).report
        assert report.questions == report.rows


@given(st.text(), st.text())
def test_a_written_question_reads_back_unchanged(prompt, text):
    question = {"reference_answers": [{"value": text}], "human_prompt_seed": prompt + "\n\n", "tags": [text]}
    assert yaml.load(QuestionWriter().dump(question), yaml.CSafeLoader) == question


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + delimited([[" QUESTION", "Answer "], *CLEAN[1:]]),
        delimited([CLEAN[0], [CLEAN[1][0], "1,12"], *CLEAN[2:]], ";"),
        b"sep=;\r\n" + delimited(CLEAN, ";"),
        delimited([["Questions, set 3", ""], [], CLEAN[0], ["", ""], CLEAN[1], CLEAN[0], *CLEAN[2:], []], ";"),
        delimited([["", *row, ""] for row in CLEAN]),
        delimited([*CLEAN[:3], ["Count?", "1,200"]]),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_bank(content):
    bank = imported(content)
    assert bank.questions == imported(delimited(CLEAN)).questions
    assert references(bank) == [{"number": 1.12, "tolerance": 0.005}, {"text": "007"}, {"number": 1200, "tolerance": 0}]


def test_a_workbook_keeps_the_zeros_and_the_percent_sign_that_it_shows():
    rows = [CLEAN[0], ["a?", 7], ["b?", 0.12], ["c?", 2.7]]
    assert references(imported(workbook(rows, {"B2": "000", "B3": "0%", "B4": "0.00"}), "xlsx")) == [
        {"text": "007"},
        {"number": 12, "tolerance": 0, "unit": "%"},
        {"number": 2.7, "tolerance": 0.005},
    ]


def test_a_cover_sheet_is_passed_over_and_named():
    book, file = openpyxl.load_workbook(io.BytesIO(workbook(CLEAN))), io.BytesIO()
    book.create_sheet("Cover", 0).append(["Exported on Monday"])
    book.save(file)
    bank = imported(file.getvalue(), "xlsx")
    assert bank.questions == imported(delimited(CLEAN)).questions
    assert "not Cover" in bank.report.notes[0]


REFUSED = [
    ("csv", "question,answer\nGap, in eV?,1", "Row 2 has 3 cells"),
    ("csv", 'question,answer\n"Open,1\nNext,2', "line 2 is not closed"),
    ("csv", "question;answer\nGap?;1,234", "1,234 in row 2 may be 1234 or 1.234"),
    ("csv", "question,answer\nA?,1\nB?,\nC?,#N/A", "row 3 has no answer, row 4 has the error #N/A"),
    ("csv", "foo,bar\n1,2", "which column holds the question.*foo, bar"),
    ("csv", "question,answer,answer\nA?,1,2", "which column holds the answer"),
    ("csv", "id,question,answer\n1,A?,1\n1,B?,2", "id in row 3 repeats that of row 2"),
    ("csv", "question,options,answer\nA?,x|y|z,1", "position from 0 or its position from 1"),
    ("csv", "question,options,answer\nA?,x|y,w", "does not name one of its options"),
    ("csv", "question,answer\né?,1".encode("cp1252"), "not UTF-8"),
    ("csv", "question,answer\n", "no rows"),
    ("csv", "question,answer\n" + "a,1\n" * (MAX_ROWS + 1), "50,000 rows"),
    ("csv", b"a" * (MAX_FILE_BYTES + 1), "25 MiB"),
    ("jsonl", '{"question": "a", "answer": 1}\n{"question"', "Line 2"),
    ("json", "[" * 100_000, "nested too deeply"),
    ("zip", archive({"manifest.json": "{}", "campaign.json": "{}"}), "assay bundle import"),
    ("xlsx", archive({"xl/workbook.xml": b" " * (MAX_UNPACKED_BYTES + 1)}), "Unpacked.*50 MiB"),
]


@pytest.mark.parametrize(("suffix", "content", "cause"), REFUSED, ids=[cause for _, _, cause in REFUSED])
def test_a_refusal_names_its_cause(suffix, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        imported(content, suffix)


def test_skipped_rows_are_listed_and_change_no_other_id():
    bank = imported("question,answer\nA?,\nB?,2", skip_incomplete=True)
    assert [(one.place, one.reason) for one in bank.report.skipped] == [("row 2", "has no answer")]
    assert [question["id"] for question in bank.questions] == ["set-00002"]


@pytest.mark.parametrize(
    "content",
    [
        "question,A,B,answer\nWhich?,Lyon,Paris,b",
        "question,options,answer\nWhich?,Lyon|Paris,Paris",
        "question,choices,answer\nWhich?,\"['Lyon', 'Paris']\",2",
        "question,answer\nWhich? A) Lyon B) Paris,B",
    ],
)
def test_options_are_found_in_their_usual_layouts(content):
    bank = imported(content)
    assert references(bank) == [{"choice": "B", "options": {"A": "Lyon", "B": "Paris"}}]
    assert "B) Paris" in bank.questions[0]["human_prompt_seed"]


def test_a_context_is_in_the_prompt_and_adds_judged_criteria():
    content = "question,answer,context\nWho?,Ada,Ada wrote it."
    [question] = imported(content).questions
    assert "Ada wrote it." in question["human_prompt_seed"]
    assert [one["id"] for one in question["scoring_checklist"]] == ["answer", "faithfulness", "relevance"]
    assert not imported(content, judge_context=False).report.needs_judge


def test_a_row_that_answers_a_twice_is_not_taken_for_the_header():
    bank = imported("question,key,given\nFirst?,B,B\nSecond?,A,A\n", columns={"question": "question", "answer": "key"})
    assert references(bank) == [{"text": letter, "case_sensitive": True} for letter in "BA"]
    with pytest.raises(InvalidInput, match=r"holds the answer.*key"):
        imported("question,key,given\nFirst?,B,B\nSecond?,A,A\n")
