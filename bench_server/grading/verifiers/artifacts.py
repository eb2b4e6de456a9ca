"""Verifiers of which files were delivered."""

from pathlib import Path, PurePosixPath
from typing import Annotated

import regex
from pydantic import AliasChoices, BeforeValidator, Field

from assay_core.file_text import as_list, parse_json, read_text
from bench_server.grading.verifiers.base import Submission, Verdict, Verifier, listing
from bench_server.grading.verifiers.bounds import around, within
from bench_server.grading.verifiers.json_values import at_path, under_key
from bench_server.grading.verifiers.lookup import (
    FileName,
    FileVerifier,
    Resolve,
    check_each,
    locate,
    not_submitted,
    own_work,
    submitted,
)


def _has_content(path: Path) -> bool:
    with path.open("rb") as file:
        return any(block.strip() for block in iter(lambda: file.read(65536), b""))


class ArtifactExists(Verifier):
    bare_value = "filename"

    filename: FileName = Field(validation_alias=AliasChoices("filename", "path"))
    workspace_resolve: Resolve = "recursive"

    def check(self, submission: Submission) -> Verdict:
        names = locate(submission, self.filename, self.workspace_resolve)
        if not names and self.workspace_resolve != "root":
            names = [name for name in own_work(submission) if self._is_extension_or_folder_of(PurePosixPath(name))]
        if not names:
            return not_submitted(self.filename, self.workspace_resolve)
        if delivered := next((name for name in names if _has_content(submission.files[name])), None):
            return Verdict(True, f"{delivered} was submitted")
        return Verdict(False, f"{names[0]} is empty")

    def _is_extension_or_folder_of(self, name: PurePosixPath) -> bool:
        # POSCAR is a file's name, never an extension.
        if regex.fullmatch(r"\.\w+|[a-z0-9]+", self.filename) and name.suffix == "." + self.filename.lstrip("."):
            return True
        return f"/{self.filename}/" in f"/{name}"


class FileCount(Verifier):
    pattern: FileName = Field(default="*.cif", validation_alias=AliasChoices("pattern", "filename"))
    expected: float = Field(ge=0)
    tolerance: float = Field(default=0, ge=0)

    def check(self, submission: Submission) -> Verdict:
        names = submitted(submission, self.pattern)
        # An empty file delivers nothing, but it does break a rule that forbids its name.
        if self.expected:
            names = [name for name in names if _has_content(submission.files[name])]
        reason = f"{len(names)} submitted files match" + (f": {listing(names)}" if names else "")
        expected = f"{around(self.expected, self.tolerance)} matching {self.pattern}"
        return Verdict(within(len(names), self.expected, self.tolerance), reason, expected)


class JsonFileArtifacts(FileVerifier):
    """A JSON deliverable parses and has its keys, and the files that it lists were submitted."""

    bare_value = "filename"

    required_keys: Annotated[list[str], BeforeValidator(as_list)] = Field(
        default=[], validation_alias=AliasChoices("required_keys", "keys")
    )
    path_key: str | None = None

    def check(self, submission: Submission) -> Verdict:
        verdict = super().check(submission)
        if not verdict.passed or self.path_key is None:
            return verdict
        return check_each(submission, self.select(submission), lambda name, _: self._check_listed(submission, name))

    def check_file(self, name: str, path: Path) -> Verdict:
        document = parse_json(read_text(path))
        if not isinstance(document, dict | list) or not document:
            return Verdict(False, "it holds no JSON object or list with content")
        if missing := [key for key in self.required_keys if at_path(document, key) is None]:
            return Verdict(False, f"it lacks {len(missing)} of the required keys", ", ".join(missing))
        return Verdict(True, "it is valid JSON with every required key", ", ".join(self.required_keys))

    def _check_listed(self, submission: Submission, name: str) -> Verdict:
        document = parse_json(read_text(submission.files[name]))
        listed = [str(entry) for value in under_key(document, self.path_key or "") for entry in as_list(value)]
        delivered = {PurePosixPath(other) for other, path in submission.files.items() if _has_content(path)}
        folder = PurePosixPath(name).parent
        if absent := [entry for entry in listed if not {PurePosixPath(entry), folder / entry} & delivered]:
            return Verdict(False, f"it lists files that are missing or empty: {listing(absent)}")
        return Verdict(bool(listed), f"it lists {len(listed)} submitted files under {self.path_key}")
