"""A report as PDF."""

import unicodedata
from importlib.metadata import distribution

from fpdf import FPDF
from fpdf.fonts import FontFace, TTFFont

from control_plane.export.report import QUESTION_COLUMNS, Bar, Report

MAX_QUESTIONS = 1000
# A table's row cannot be taller than a page.
_CELL_LENGTH = 400
_ACCENT, _TRACK = (11, 107, 99), (223, 227, 229)


class _Document(FPDF):
    def __init__(self) -> None:
        super().__init__(format="A4")
        # Matplotlib ships DejaVu, which has Greek, Cyrillic and the symbols of physics.
        fonts = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf")
        self.add_font("text", fname=f"{fonts}/DejaVuSans.ttf")
        self.set_font("text", size=9)
        assert isinstance(self.current_font, TTFFont)
        self._glyphs = self.current_font.cmap
        self.spelled_out = False
        self.alias_nb_pages("")
        self.set_margins(16, 16)
        self.add_page()

    def footer(self) -> None:
        self.set_y(-12)
        self.set_font_size(8)
        self.cell(0, 5, str(self.page_no()), align="C")

    def drawable(self, text: str) -> str:
        return "".join(map(self._character, text.replace("\r\n", "\n").expandtabs(4)))

    def _character(self, character: str) -> str:
        # Without a shaping engine, right-to-left text would come out backwards.
        backwards = unicodedata.bidirectional(character) in {"R", "AL"}
        if character == "\n" or (ord(character) in self._glyphs and not backwards):
            return character
        self.spelled_out = True
        return f"[U+{ord(character):04X}]"

    def in_cell(self, text: str) -> str:
        text = self.drawable(" ".join(text.split()))
        return text if len(text) <= _CELL_LENGTH else f"{text[:_CELL_LENGTH]}…"

    def paragraph(self, text: str, size: int = 9) -> None:
        self.set_font_size(size)
        self.multi_cell(0, size * 0.55, self.drawable(text), align="L", new_x="LMARGIN", new_y="NEXT")
        self.set_font_size(9)

    def heading(self, text: str) -> None:
        if self.will_page_break(28):
            self.add_page()
        self.ln(5)
        self.paragraph(text, 12)
        self.ln(1)

    def bar(self, bar: Bar) -> None:
        if self.will_page_break(10):
            self.add_page()
        left, top, width = self.l_margin + 95, self.y + 1, self.epw - 115
        for colour, share in ((_TRACK, 1.0), (_ACCENT, bar.share)):
            with self.local_context(fill_color=colour):
                self.rect(left, top, width * share, 3, style="F")
        self.cell(0, 5, bar.figure, align="R", new_x="LMARGIN")
        self.multi_cell(93, 5, self.in_cell(bar.label), align="L", new_x="LMARGIN", new_y="NEXT")

    def rows(self, rows: list[tuple[str, ...]], widths: tuple[int, ...], *, headed: bool) -> None:
        with self.table(
            [[self.in_cell(text) for text in row] for row in rows],
            col_widths=widths,
            first_row_as_headings=headed,
            headings_style=FontFace(fill_color=_TRACK),
            borders_layout="HORIZONTAL_LINES",
            text_align="LEFT",
            line_height=5,
        ):
            self.set_draw_color(*_TRACK)


def pdf_report(report: Report) -> bytes:
    document = _Document()
    document.set_title(report.title)
    document.paragraph(report.title, 18)
    for notice in report.notices:
        document.paragraph(notice)
    document.heading("Result")
    document.rows(list(report.figures.items()), (1, 3), headed=False)
    for title, bars in report.charts.items():
        document.heading(title)
        for bar in bars:
            document.bar(bar)
    document.heading("Questions, the lowest score first")
    if len(report.questions) > MAX_QUESTIONS:
        document.paragraph(f"The first {MAX_QUESTIONS:,} of {len(report.questions):,}. The HTML report lists all.")
    document.rows([QUESTION_COLUMNS, *report.questions[:MAX_QUESTIONS]], (26, 9, 11, 9, 12, 33), headed=True)
    document.heading("Configuration")
    for name, value in report.configuration.items():
        document.paragraph(f"{name}: {value}")
    if document.spelled_out:
        document.ln(4)
        document.paragraph("Characters that this PDF cannot draw are given as code points. The HTML report shows them.")
    return bytes(document.output())
