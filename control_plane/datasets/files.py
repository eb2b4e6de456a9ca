"""An imported bank as files: in a new folder, or in a ZIP archive."""

import io
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from assay_core.errors import InvalidInput
from assay_core.question_file import QuestionWriter, dump_yaml
from control_plane.campaigns.recorded import RECORDED_FILE
from control_plane.datasets.bank import Imported


def require_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InvalidInput(f"{folder} exists and is not an empty folder. Remove it, or give another --out.")


def write_folder(imported: Imported, folder: Path) -> None:
    """The bank appears whole or not at all. A rename never replaces a folder that holds anything."""
    require_unused(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".import-") as scratch:
        draft = Path(scratch) / "bank"
        for name, content in _files(imported):
            (file := draft / name).parent.mkdir(exist_ok=True)
            file.write_bytes(content)
        draft.rename(folder)


def as_archive(imported: Imported) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _files(imported):
            archive.writestr(f"{imported.tag}/{name}", content)
    return buffer.getvalue()


def _files(imported: Imported) -> Iterator[tuple[str, bytes]]:
    yield "bank.yaml", dump_yaml({"name": imported.report.name})
    if imported.recorded:
        yield RECORDED_FILE, json.dumps(imported.recorded, ensure_ascii=False, indent=1).encode()
    writer = QuestionWriter()
    for question in imported.questions:
        yield f"{question['id']}/question.yaml", writer.dump(question)
