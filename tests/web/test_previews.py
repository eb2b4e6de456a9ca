"""How the start of a file is read for showing."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from control_plane.records.previews import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, preview

CELL = st.text('ab1.,"\nµ<', min_size=1).filter(str.strip)


@given(st.lists(st.lists(CELL, min_size=2, max_size=4), min_size=1, max_size=5))
def test_a_table_shows_the_cells_that_were_written(rows):
    csv.writer(written := io.StringIO()).writerows(rows)
    assert preview("a.csv", written.getvalue().encode()).rows == rows


@given(st.sampled_from(["a.csv", "a.json", "POSCAR", "a"]), st.binary() | st.text('sep=;,"\r\n\t[]1').map(str.encode))
def test_any_content_gives_a_preview_that_can_be_sent(name, content):
    assert len(preview(name, content).text.encode()) <= MAX_BYTES


@pytest.mark.parametrize(
    "text",
    [
        'T, note\n300, "a, b"\n',
        "\ufeffT;note\r\n300;a, b\r\n",
        "T\tnote\n   \n\t\n300\ta, b",
        "sep=|\nT|note\n300|a, b\n",
    ],
)
def test_tables_as_people_save_them(text):
    assert preview("POSCAR_list.CSV", text.encode()).rows == [["T", "note"], ["300", "a, b"]]


def test_a_cut_table_says_so_and_shows_no_part_of_a_row():
    row = ["1234567.5"] * (MAX_COLUMNS - 1)
    shown = preview("a.csv", ((",".join(row) + "\n") * MAX_ROWS).encode()[: MAX_BYTES + 1])
    assert shown.cut and shown.rows[-1] == row
    long = preview("a.csv", b"1,2\n" * (MAX_ROWS + 1))
    assert long.cut and len(long.rows) == MAX_ROWS
