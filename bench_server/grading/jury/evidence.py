"""The agent's work, cut down to what a judge can read. What is cut keeps its head and its tail."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from assay_core.submission import ToolCall
from bench_server.grading.verifiers.base import Submission

MAX_TOOL_CALLS = 60
MAX_NAME_LENGTH = 200
# Git's test for a binary file is a NUL among this many first bytes.
_SNIFFED_BYTES = 8000
_FILE_NAME = re.compile(r"[\w*.+-]+", re.ASCII)
# Extensions that as bare words mostly mean something else.
_PLAIN_WORDS = {"in", "out", "md"}


@dataclass(frozen=True)
class Budget:
    """Characters of text, and bytes of files."""

    # For each of the task, the criterion, the reference and the answer.
    text: int = 24_000
    tool_calls: int = 16_000
    one_file: int = 40_000
    files: int = 80_000


FULL = Budget()
# For a judge whose context window cannot hold the full budget.
SMALL = Budget(text=6000, tool_calls=4000, one_file=10_000, files=16_000)


@dataclass(frozen=True)
class Exhibit:
    text: str
    cut: bool = False


def clip(text: str, limit: int, boundary: str) -> Exhibit:
    if len(text) <= limit:
        return Exhibit(text)
    head = limit // 2
    gap = _gap(len(text) - limit, "characters", boundary)
    return Exhibit(text[:head] + gap + text[len(text) - limit + head :], cut=True)


def _gap(count: int, unit: str, boundary: str) -> str:
    # With the boundary, or an agent could blame the grader for what it left out itself.
    # No ellipsis: some criteria fail a file for holding one.
    return f"\n<<<GAP {boundary}: {count} {unit} left out>>>\n"


def shares(sizes: Sequence[int], total: int) -> list[int]:
    """Equal shares of `total`, in which what the small ones do not need goes to the large."""
    given = [0] * len(sizes)
    for served, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        given[index] = min(sizes[index], total // (len(sizes) - served))
        total -= given[index]
    return given


def tool_calls(calls: Sequence[ToolCall], budget: Budget, boundary: str) -> Exhibit:
    numbered = list(enumerate(calls, 1))
    half = MAX_TOOL_CALLS // 2
    shown = numbered if len(calls) <= MAX_TOOL_CALLS else numbered[:half] + numbered[-half:]
    texts = [_describe(call) for _, call in shown]
    limits = shares(list(map(len, texts)), budget.tool_calls)
    parts = [clip(text, limit, boundary) for text, limit in zip(texts, limits, strict=True)]
    lines = [f"{number}. {part.text}" for (number, _), part in zip(shown, parts, strict=True)]
    if omitted := len(calls) - len(shown):
        lines.insert(half, _gap(omitted, "calls", boundary))
    return Exhibit("\n".join(lines), cut=bool(omitted) or any(part.cut for part in parts))


def _describe(call: ToolCall) -> str:
    outcome = "returned" if call.succeeded else "failed"
    return f"{call.tool_name} {json.dumps(call.args, ensure_ascii=False)}\n{outcome}: {call.observation_excerpt}"


def files(submission: Submission, hints: Sequence[str], budget: Budget, boundary: str) -> list[Exhibit]:
    """Files named by the first of `hints` are served first, then those named by the next, then the rest."""
    mentions = [_mentions(hint) for hint in hints]
    ranks: dict[int, list[str]] = {}
    for name in sorted(submission.files):
        claims = [claim for at, words in enumerate(mentions) for claim in _claims(name, hints[at], words)]
        rank = [*claims, True].index(True)
        # An input is not the agent's work, however often the prompt names it.
        ranks.setdefault(len(claims) + 1 if rank and name in submission.copied_inputs else rank, []).append(name)
    exhibits: list[Exhibit] = []
    left = budget.files
    for _, names in sorted(ranks.items()):
        paths = [submission.files[name] for name in names]
        limits = shares([0 if _is_binary(path) else min(path.stat().st_size, budget.one_file) for path in paths], left)
        left -= sum(limits)
        for name, path, limit in zip(names, paths, limits, strict=True):
            exhibits.append(_file(name, path, limit, boundary, copied=name in submission.copied_inputs))
    return exhibits


def _mentions(hint: str) -> set[str]:
    words = {word.rstrip(".") for word in _FILE_NAME.findall(hint.lower())}
    return words | {word.strip("*") for word in words}


def _claims(name: str, hint: str, words: set[str]) -> tuple[bool, bool]:
    """Whether the hint names this very file, and whether it names files of its kind."""
    path = PurePosixPath(name.lower())
    named = path.name in (words if _FILE_NAME.fullmatch(path.name) else hint.lower())
    # "The CIF file" and `*.cif` both mean every file of that kind.
    return named, bool({path.suffix, path.suffix[1:]} - {"", *_PLAIN_WORDS} & words)


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(_SNIFFED_BYTES)


def _file(name: str, path: Path, limit: int, boundary: str, *, copied: bool) -> Exhibit:
    size = path.stat().st_size
    origin = ", an unchanged copy of an input file" if copied else ""
    heading = f"File {json.dumps(name[-MAX_NAME_LENGTH:], ensure_ascii=False)}, {size} bytes{origin}"
    if _is_binary(path):
        return Exhibit(f"{heading}, binary, not shown")
    with path.open("rb") as file:
        if size <= limit:
            content = file.read()
        else:
            content = file.read(limit // 2) + _gap(size - limit, "bytes", boundary).encode()
            file.seek(size - limit + limit // 2)
            content += file.read()
    return Exhibit(f"{heading}:\n{content.decode('utf-8-sig', errors='replace')}", cut=size > limit)
