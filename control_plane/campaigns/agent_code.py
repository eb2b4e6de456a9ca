"""A user's agent is copied when its campaign starts, so that later edits change no attempt."""

import hashlib
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from dotenv import dotenv_values

from assay_core.errors import InvalidInput
from assay_core.models.endpoint import PROVIDERS
from assay_core.paths import remove_tree
from control_plane.attempt.agents.choice import COMMAND, FOLDER, environment_of
from control_plane.attempt.sandbox.policy import SandboxPolicy
from control_plane.attempt.sandbox.view import is_shown
from control_plane.attempt.secrets import holds_key
from control_plane.campaigns.models import Configuration

MAX_BYTES, MAX_FILES = 256 * 2**20, 20_000
_LEFT_OUT = {".git", ".adk", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_ENTRY_POINTS = ("agent.py", "__init__.py", "root_agent.yaml")
_MODEL_KEYS = {variable for provider in PROVIDERS.values() for variable in provider.key_variables}


def source_folder(configuration: Configuration) -> Path | None:
    kind, target = configuration.choice
    return Path(target) if kind == FOLDER and target else configuration.agent_folder


def own_python(configuration: Configuration) -> Path | None:
    """The virtual environment that is named, else that of the command's program, else the folder's `.venv`."""
    folder, named = source_folder(configuration), configuration.agent_python
    if named and not ((named / "pyvenv.cfg").is_file() and (named / "bin/python").exists()):
        raise InvalidInput(
            f"{named} is not a virtual environment. Name the folder that holds pyvenv.cfg and bin/python."
        )
    kind, target = configuration.choice
    named = named or (environment_of(shlex.split(target)[0]) if kind == COMMAND and target else None)
    return named or (folder / ".venv" if folder and (folder / ".venv/pyvenv.cfg").is_file() else None)


def own_variables(configuration: Configuration) -> dict[str, str]:
    """What the agent's `.env` sets, without model keys: those stay outside the sandbox."""
    folder = source_folder(configuration)
    values = dotenv_values(folder / ".env", interpolate=False) if folder and (folder / ".env").is_file() else {}
    keys = [values.pop(name, None) for name in _MODEL_KEYS]
    return {
        name: value
        for name, value in values.items()
        if value and name.isidentifier() and not any(holds_key(value, key) for key in keys)
    }


def copy_code(configuration: Configuration, policy: SandboxPolicy, copy: Path) -> str | None:
    """Each file goes to its own absolute path below `copy`. Returns their hash, or None if there is none."""
    folder, (kind, target) = source_folder(configuration), configuration.choice
    if folder and not folder.is_dir():
        raise InvalidInput(f"The agent's folder {folder} does not exist.")
    if kind == FOLDER and folder and not any((folder / name).is_file() for name in _ENTRY_POINTS):
        raise InvalidInput(f"{folder} is not an ADK agent's folder: it has no agent.py that defines root_agent.")
    files = {str(path.relative_to(folder)): path for path in _files_in(folder, policy.hidden)} if folder else {}
    if kind == COMMAND and target:
        named = [Path(word) for word in shlex.split(target) if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113
        python = own_python(configuration)
        for index, path in enumerate(named):
            # A copy of an environment's program would run without its packages.
            if python and environment_of(str(path)) == python:
                continue
            if path not in files.values() and not is_shown(path, policy) and not _is_env_file(path.name):
                files[f"/{index}"] = path
    if copy.exists():
        remove_tree(copy)
    digest, size = hashlib.sha256(), 0
    try:
        for name, path in sorted(files.items()):
            size += path.stat().st_size
            if size > MAX_BYTES or len(files) > MAX_FILES:
                raise InvalidInput(
                    f"The agent's code is over {MAX_BYTES // 2**20} MiB or {MAX_FILES:,} files. "
                    "Move its data and programs elsewhere, and list them in the setting sandbox.mounts."
                )
            digest.update(os.fsencode(name) + b"\0" + _copy(path, copy))
    except OSError as error:
        raise InvalidInput(f"The agent's code cannot be copied: {error}.") from None
    return digest.hexdigest() if files else None


def _copy(path: Path, copy: Path) -> bytes:
    target = copy / os.path.normpath(path).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(path, target)
    # The agent may run as another user.
    target.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
    for parent in target.relative_to(copy).parents:
        (copy / parent).chmod(0o755)
    return hashlib.sha256(target.read_bytes()).digest()


def _is_env_file(name: str) -> bool:
    return name.startswith(".env") or name.endswith(".env")


def _files_in(folder: Path, hidden: Sequence[Path]) -> Iterator[Path]:
    """Without secrets, virtual environments, and questions, which hold their answers."""
    root, private = folder.resolve(), {path.resolve() for path in hidden}
    for parent, folders, names in os.walk(folder):
        here = Path(parent)
        if here != folder and (here.resolve() in private or {"pyvenv.cfg", "question.yaml"} & set(names)):
            folders.clear()
            continue
        folders[:] = set(folders) - _LEFT_OUT
        for path in (here / name for name in (*folders, *names) if not _is_env_file(name)):
            if path.is_symlink() and (path.is_dir() or not path.resolve().is_relative_to(root)):
                if not (path / "pyvenv.cfg").exists():
                    raise InvalidInput(f"{path} is a link to a folder, or out of the agent's. Put a copy in its place.")
            elif path.is_file() and not _is_env_file(path.resolve().name) and path.resolve() not in private:
                yield path
