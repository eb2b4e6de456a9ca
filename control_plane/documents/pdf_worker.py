"""A child process that extracts a PDF's text. It replies with the pages, or with the reason why there are none."""

import io
from collections.abc import Iterator

from pypdf import PdfReader

from assay_core import workers
from assay_core.models.text import clean_text

_MEMORY_BYTES = 2**30


def _replies(content: bytes, max_pages: int, max_characters: int) -> Iterator[list[str] | str]:
    try:
        yield _pages(PdfReader(io.BytesIO(content)), max_pages, max_characters)
    except MemoryError:
        yield "reading it takes too much memory"
    except Exception:  # noqa: BLE001 - pypdf raises errors of every type on a malformed file
        yield "it is damaged, cut short or not a PDF. Save it again"


def _pages(reader: PdfReader, max_pages: int, max_characters: int) -> list[str] | str:
    # One that only restricts printing or editing opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        return "it is encrypted. Save a copy without the password"
    if len(reader.pages) > max_pages:
        return f"it has {len(reader.pages):,} pages, and the limit is {max_pages}. Split it"
    pages, size = [], 0
    for page in reader.pages:
        pages.append(clean_text(page.extract_text()))
        if (size := size + len(pages[-1])) > max_characters:
            return f"it holds over {max_characters:,} characters. Split it"
    return pages


if __name__ == "__main__":
    workers.serve(_replies, _MEMORY_BYTES)
