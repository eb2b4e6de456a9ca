import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_core.errors import InvalidInput
from control_plane.authoring.scrubbing import Scrubber
from control_plane.documents import reading
from control_plane.documents.planning import shares
from control_plane.documents.quotes import place_of, states
from control_plane.documents.reading import Piece, Section
from tests.documents.scripts import GAP, WHY, pdf


def read_document(name, content):
    return reading.read_document(name, content, Scrubber(["a-configured-key"]))


def section(text):
    return Section("f", [Piece(f"line {number}", line) for number, line in enumerate(text.split("\n"), 1)])


async def test_a_pdf_keeps_its_pages_and_names_those_without_text():
    document = await read_document("a.PDF", pdf(WHY, "", GAP, password=""))
    assert place_of(GAP, document.sections[0]) == "page 3"
    assert "may be scanned: 2" in document.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf(""), "scanned"),
        ("a.pdf", pdf(GAP, password="secret"), "encrypted"),
        ("a.pdf", pdf(GAP)[:200], "damaged"),
        ("a.txt", GAP.encode("utf-16-le"), "not UTF-8"),
        ("a.md", b" \n", "empty"),
        ("a.docx", b"PK", "not a PDF"),
        ("a.csv", b"x" * 2_000_001, "2,000,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_refusal_names_the_file_and_the_cause(name, content, cause):
    with pytest.raises(InvalidInput, match=f"{name} cannot be read: .*{cause}"):
        await read_document(name, content)


async def test_secrets_are_removed_and_lines_keep_their_numbers():
    key = "-----BEGIN PRIVATE KEY-----\nhidden\nhidden\n-----END PRIVATE KEY-----"
    document = await read_document("a.md", f"{key}\npassword: hidden\n{GAP}".encode())
    assert "hidden" not in document.sections[0].text
    assert place_of(GAP, document.sections[0]) == "line 6"
    document = await read_document("a.pdf", pdf("Use a-configured-key."))
    assert document.sections[0].text == "Use [redacted]." and "secret" in document.notes[0]


async def test_a_pdf_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(reading, "_PDF_SECONDS", 1e-5)
    with pytest.raises(InvalidInput, match="takes over"):
        await read_document("a.pdf", pdf(*[GAP] * 20))


async def test_a_long_table_loses_no_row_and_is_sampled_throughout():
    text = "name;gap\n" + "\n".join(f"m{number};{number},5" for number in range(9000))
    sections = (await read_document("a.csv", text.encode("utf-8-sig"))).sections
    assert "\n".join(one.text for one in sections) == text
    assert sections[-1].heading.startswith("name;gap")
    assert place_of("m8999;8999,5", sections[-1]) == "line 9001"
    assert sum(shares(sections, 50).values()) == 50 and len(shares(sections, 50)) == len(sections)


@pytest.mark.parametrize(
    ("quote", "place"),
    [
        ('The "first" semiconductor', "line 2"),
        ("gap is 1.12 eV", "line 3"),
        ("gap is 1.1", None),
        ("gap is 1.", None),
        ("12 eV at", None),
        ("40 K and", None),
        ("and 103 atoms", None),
        ("of CO", None),
        ("", None),
    ],
)
def test_only_typography_may_differ(quote, place):
    assert (
        place_of(quote, section("Title\nThe “ﬁrst” semi-\nconductor  gap is 1.12 eV at −40 K and 10³ atoms of Co"))
        == place
    )


@given(st.lists(st.text("abcé12", min_size=1), min_size=1, max_size=30), st.data())
def test_any_run_of_words_is_found_however_it_was_wrapped(words, data):
    start = data.draw(st.integers(0, len(words) - 1))
    quote, source = " ".join(words[start:]), section("\n".join(words))
    assert int(place_of(quote, source).split()[1]) > start
    assert place_of(quote + " z", source) is None


@pytest.mark.parametrize(
    ("quote", "answer", "stated"),
    [
        ("Si,1.12,300", "1.12 eV", True),
        ("Si;1,120", "1.12", True),
        ("It is Silicon.", "silicon", True),
        ("It is 11.12", "1.12", False),
        ("It is -40", "40", False),
        ("It is TiO2", "2", False),
        ("It is silicone", "silicon", False),
    ],
)
def test_an_answer_is_looked_for_in_its_quote(quote, answer, stated):
    assert states(quote, answer) is stated
