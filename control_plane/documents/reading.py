"""From an uploaded file to sections of text that know their place in it."""

import asyncio
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from assay_core import workers
from assay_core.errors import InvalidInput
from assay_core.file_text import Unreadable, decode
from assay_core.validation import some_of
from control_plane.authoring.scrubbing import Scrubber
from control_plane.datasets.table import COLOUR_CODE
from control_plane.export.redaction import MASK

MAX_FILES = 20
MAX_BYTES = 20 * 2**20
MAX_UPLOAD_BYTES = 50 * 2**20
MAX_PAGES = 500
MAX_CHARACTERS = 2_000_000
SECTION_CHARACTERS = 24_000
SUFFIXES = (".pdf", ".md", ".markdown", ".txt", ".csv", ".tsv")
_PDF_SECONDS = 60
_HEADER_LINES = 5
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


class Piece(NamedTuple):
    # Such as "page 3" or "line 40".
    place: str
    text: str


@dataclass(frozen=True)
class Section:
    """As much as one model call is shown."""

    file: str
    pieces: list[Piece]
    # The top of a table, for a section further down.
    heading: str = ""

    @property
    def text(self) -> str:
        return "\n".join(piece.text for piece in self.pieces)


@dataclass(frozen=True)
class Document:
    sections: list[Section]
    notes: list[str]


async def read_document(name: str, content: bytes, scrubber: Scrubber) -> Document:
    try:
        return await _read(name, content, scrubber)
    except Unreadable as cause:
        raise InvalidInput(f"{name} cannot be read: {cause}.") from None


async def _read(name: str, content: bytes, scrubber: Scrubber) -> Document:
    if (suffix := PurePath(name).suffix.lower()) not in SUFFIXES:
        raise Unreadable("it is not a PDF, Markdown, text or CSV file. Save it as one of those")
    if len(content) > MAX_BYTES:
        raise Unreadable(f"it is over {MAX_BYTES // 2**20} MiB. Split it")
    if suffix != ".pdf" and not content.startswith(b"%PDF-"):
        return await asyncio.to_thread(_read_text, name, content, scrubber, is_table=suffix in {".csv", ".tsv"})
    return await asyncio.to_thread(_read_pages, name, await _pdf_pages(content), scrubber)


def _read_pages(name: str, pages: list[str], scrubber: Scrubber) -> Document:
    pages, notes = _cleaned(name, pages, scrubber)
    blank = [str(number) for number, text in enumerate(pages, 1) if not text.strip()]
    if len(blank) == len(pages):
        raise Unreadable("it holds no text, so it is probably scanned. Run text recognition (OCR) on it first")
    if blank:
        notes.append(f"{name}: these pages hold no text, and may be scanned: {some_of(blank)}.")
    return Document(list(_sections(name, "page", pages)), notes)


def _read_text(name: str, content: bytes, scrubber: Scrubber, *, is_table: bool) -> Document:
    if "\0" in (text := decode(content)):
        raise Unreadable("it is not UTF-8 text")
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"it holds over {MAX_CHARACTERS:,} characters. Split it")
    [text], notes = _cleaned(name, [text], scrubber)
    if not (text := text.rstrip()):
        raise Unreadable("it is empty")
    lines = text.split("\n")
    heading = "\n".join(lines[:_HEADER_LINES])[:2000] if is_table else ""
    return Document(list(_sections(name, "line", lines, heading)), notes)


async def _pdf_pages(content: bytes) -> list[str]:
    worker = await workers.start("control_plane.documents.pdf_worker", _PDF_SECONDS)
    try:
        workers.send(worker, content, MAX_PAGES, MAX_CHARACTERS)
        reply: list[str] | str = await workers.receive(worker)
    except asyncio.IncompleteReadError:
        slow = await worker.wait() == workers.TIMED_OUT
        reply = f"reading it takes over {_PDF_SECONDS} s. Split it" if slow else "it crashed the PDF reader"
    finally:
        await workers.end(worker)
    if isinstance(reply, str):
        raise Unreadable(reply)
    return reply


def _cleaned(name: str, texts: list[str], scrubber: Scrubber) -> tuple[list[str], list[str]]:
    """The texts and notes. Secrets go before any cut can halve one, so none reaches a model, a quote or a draft."""
    tidy = [unicodedata.normalize("NFC", _CONTROL.sub(" ", COLOUR_CODE.sub("", text))) for text in texts]
    scrubbed = list(map(scrubber.text, tidy))
    return scrubbed, [f"{name}: text that looks like a secret is replaced by {MASK}."] if scrubbed != tidy else []


def _sections(name: str, unit: str, texts: list[str], heading: str = "") -> Iterator[Section]:
    pieces: list[Piece] = []
    size, top = 0, ""
    for number, text in enumerate(texts, 1):
        for part in _cut(text):
            if pieces and size + len(part) > SECTION_CHARACTERS:
                yield Section(name, pieces, top)
                pieces, size, top = [], 0, heading
            if pieces or part.strip():
                pieces.append(Piece(f"{unit} {number}", part))
                size += len(part) + 1
    if pieces:
        yield Section(name, pieces, top)


def _cut(text: str) -> Iterator[str]:
    """At a space where there is one, so that no number is halved."""
    while len(text) > SECTION_CHARACTERS:
        end = text.rfind(" ", SECTION_CHARACTERS // 2, SECTION_CHARACTERS) + 1 or SECTION_CHARACTERS
        yield text[:end]
        text = text[end:]
    yield text
