"""Tells what a recorded shell command ran and wrote. Nothing is executed."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

_TOKEN = regex.compile(
    r"""(?P<comment>\#[^\n]*+)
      | <<-?[ \t]*+["'\\]?(?P<heredoc>\w++)["']?
      | (?P<ignored>[0-9]?[<>]&[0-9-]|\\\n|<{1,3})
      | (?P<redirect>[0-9&]?>>?)
      | (?P<end>[\n;|&()`])
      | (?P<word>(?:[^\s;|&()<>`"'\\]++|"(?:[^"\\]++|\\.)*+"?|'[^']*+'?|\\[^\n])++)""",
    regex.VERBOSE | regex.DOTALL,
)
# What stands before the program: keywords, launchers, and their options and settings.
_PREFIX = regex.compile(
    r"(?s)if|then|else|do|while|until|time|timeout|env|exec|nice|nohup|xargs|mpirun|mpiexec|srun|uv|conda|run|[{!]"
    r"|[-0-9$].*|\w+=.*"
)


class Command(NamedTuple):
    # The program comes first.
    words: list[str]
    outputs: list[str]
    # The lines of its here-documents.
    stdin: list[str]


def commands(script: str) -> Iterator[Command]:
    found, heredocs, position, redirected = [Command([], [], [])], [], 0, False
    while token := _TOKEN.search(script, position):
        position, command = token.end(), found[-1]
        if token["word"]:
            word = token["word"].strip("\"'")
            if redirected:
                command.outputs.append(word)
            elif command.words or not _PREFIX.fullmatch(word):
                command.words.append(word)
        elif token["heredoc"]:
            heredocs.append((token["heredoc"], command))
        elif token["end"]:
            # What is piped on counts as input of the next command too.
            found.append(Command([], [], command.stdin if token["end"] == "|" else []))
        redirected = bool(token["redirect"])
        while token["end"] == "\n" and heredocs:
            marker, reader = heredocs.pop(0)
            end = regex.compile(rf"(?m)^\t*+{marker}$").search(script, position)
            reader.stdin.append(script[position : end.start() if end else None])
            position = end.end() if end else len(script)
    return (command for command in found if command.words)
