"""Finds the submitted files that a reference names, and reads them."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, AliasChoices, Field

from assay_core.file_text import Unreadable
from assay_core.paths import relative_path
from bench_server.grading.verifiers.base import Submission, Verdict, Verifier, all_of


def _inside_workspace(name: str) -> str:
    return relative_path(name.strip()).removeprefix("**/")


FileName = Annotated[str, AfterValidator(_inside_workspace)]
Resolve = Literal["recursive", "root"]


def matching(names: Iterable[str], pattern: str) -> list[str]:
    """Names, at any depth, that end in `pattern`: as a glob, or letter for letter as in `Si[100].cif`."""
    return sorted(name for name in names if f"/{name}".endswith(f"/{pattern}") or _fits_glob(name, pattern))


def _fits_glob(name: str, pattern: str) -> bool:
    # Before Python 3.13, `match` takes ** for exactly one folder.
    depths = range(name.count("/") + 1 if "**/" in pattern else 1)
    return any(PurePosixPath(name).match(pattern.replace("**/", "*/" * depth)) for depth in depths)


def shallowest(names: list[str]) -> list[str]:
    depth = min((name.count("/") for name in names), default=0)
    return [name for name in names if name.count("/") == depth]


def own_work(submission: Submission) -> list[str]:
    return sorted(submission.files.keys() - submission.copied_inputs)


def _is_bare(pattern: str) -> bool:
    return pattern.partition(".")[0] == "*"


def submitted(submission: Submission, pattern: str, resolve: Resolve = "recursive") -> list[str]:
    """Every match. A bare `*.cif` means the agent's own work, not an input that lies beside it."""
    names = matching(own_work(submission) if _is_bare(pattern) else submission.files, pattern)
    return [name for name in names if resolve != "root" or name.count("/") == pattern.count("/")]


def locate(submission: Submission, pattern: str, resolve: Resolve = "recursive") -> list[str]:
    """The exact path, else the matches nearest the top: deeper ones are scratch work or backups."""
    if pattern in submission.files:
        return [pattern]
    return shallowest(submitted(submission, pattern, resolve))


def check_each(submission: Submission, names: list[str], check: Callable[[str, Path], Verdict]) -> Verdict:
    """Every file must pass, so that neither upload order nor a spread of guesses decides."""
    verdicts = []
    for name in names:
        try:
            verdict = check(name, submission.files[name])
        except Unreadable as fault:
            verdict = Verdict(False, str(fault))
        verdicts.append(Verdict(verdict.passed, f"{name}: {verdict.reason}", verdict.expected))
        if verdict.passed is False:
            break
    verdict = all_of(verdicts)
    several = f" ({len(names)} files match, and each must pass)" if len(names) > 1 and not verdict.passed else ""
    return Verdict(verdict.passed, verdict.reason + several, verdict.expected)


def not_submitted(pattern: str, resolve: Resolve = "recursive") -> Verdict:
    place = "at the top level " if resolve == "root" else ""
    rule = "; unchanged copies of the inputs do not count" if _is_bare(pattern) else ""
    return Verdict(False, f"no submitted file {place}matches {pattern}{rule}")


class FileVerifier(Verifier):
    """A check of the file, or each of the files, that `filename` names."""

    filename: FileName = Field(validation_alias=AliasChoices("filename", "path"))
    workspace_resolve: Resolve = "recursive"

    def check(self, submission: Submission) -> Verdict:
        if names := self.select(submission):
            return check_each(submission, names, self.check_file)
        return not_submitted(self.filename, self.workspace_resolve)

    def select(self, submission: Submission) -> list[str]:
        return locate(submission, self.filename, self.workspace_resolve)

    @abstractmethod
    def check_file(self, name: str, path: Path) -> Verdict:
        """May raise `Unreadable`. The reason need not name the file."""
