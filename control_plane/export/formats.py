"""The formats of an export, and the file names that stand for them."""

from enum import StrEnum
from pathlib import PurePosixPath

from assay_core.errors import InvalidInput


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    HTML = "html"
    PDF = "pdf"
    BUNDLE = "bundle"

    @property
    def suffix(self) -> str:
        return ".assay" if self is Format.BUNDLE else f".{self}"

    def file_name(self, campaign_id: str) -> str:
        return f"campaign-{campaign_id[:12]}{self.suffix}"


_BY_SUFFIX = {one.suffix: one for one in Format} | {".htm": Format.HTML, ".zip": Format.BUNDLE}


def format_of(name: str) -> Format:
    if found := _BY_SUFFIX.get(PurePosixPath(name).suffix.lower()):
        return found
    suffixes = ", ".join(one.suffix for one in Format)
    raise InvalidInput(f"The name {name!r} does not tell the format. End it in one of {suffixes}, or name a format.")
