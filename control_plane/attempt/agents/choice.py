"""How an agent is written down: a built-in one by its name, and a user's own as `PREFIX:TARGET`."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

BUILT_IN = ("adk", "reference", "noop", "recorded")
FOLDER, COMMAND, REMOTE = "adk_folder", "cmd", "remote"
FORMS = "adk, reference, noop, adk:DIR, cmd:COMMAND, remote:URL"
_KINDS = {"adk": FOLDER, "cmd": COMMAND, "remote": REMOTE}


class AgentChoice(NamedTuple):
    # A key of `AGENTS`.
    kind: str
    # The folder, command or URL.
    target: str | None = None


def is_agent_name(text: str) -> bool:
    """Whether an entry of the `agents` setting could be called so."""
    return text not in BUILT_IN and bool(re.fullmatch(r"[\w-]{1,60}", text))


def parse_agent(text: str) -> AgentChoice:
    if text in BUILT_IN:
        return AgentChoice(text)
    prefix, _, target = map(str.strip, text.partition(":"))
    if prefix not in _KINDS or not target or "\0" in target:
        raise ValueError(f"there is no agent {text!r}. Choose one of {FORMS}, or a name from the `agents` setting")
    if prefix == "adk" and not Path(target).is_absolute():
        raise ValueError(f"the agent's folder {target} must be an absolute path")
    if prefix == "cmd":
        try:
            shlex.split(target)
        except ValueError as error:
            raise ValueError(f"the agent's command cannot be split into words: {str(error).lower()}") from None
    if prefix == "remote":
        url = urlsplit(target)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError("a remote agent needs a full URL, such as remote:http://localhost:8000")
        if url.username or url.password:
            raise ValueError("an agent's URL is stored and shown, so it takes no password")
    return AgentChoice(_KINDS[prefix], target)


def environment_of(program: str) -> Path | None:
    """The virtual environment in whose `bin` the program lies."""
    folder = Path(program).parent
    is_one = folder.is_absolute() and folder.name == "bin" and os.path.isfile(folder.parent / "pyvenv.cfg")  # noqa: PTH113
    return folder.parent if is_one else None


def _resolved(path: Path) -> str:
    """An environment's `python` is a link, which knows its packages only by its own path."""
    unfollowed = str(path.parent.resolve() / path.name)
    return unfollowed if environment_of(unfollowed) else str(path.resolve())


def made_absolute(text: str) -> str:
    """With the paths that it names resolved against the working directory."""
    prefix, _, target = text.partition(":")
    if prefix == "adk" and target:
        return f"adk:{Path(target).expanduser().resolve()}"
    if prefix != "cmd":
        return text
    try:
        words = shlex.split(target)
    except ValueError:
        return text
    # Only `./x` and `../x`: any other relative path is one in the workspace.
    resolved = [_resolved(Path(word)) if re.match(r"\.\.?/", word) and Path(word).is_file() else word for word in words]
    return text if resolved == words else f"cmd:{shlex.join(resolved)}"
