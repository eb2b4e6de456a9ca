"""File names that come from outside, and files that must be written whole or not at all."""

import subprocess
import tempfile
from pathlib import Path, PurePosixPath


def relative_path(name: str) -> str:
    """`name` in normal form, or a ValueError if it could leave the folder that it is relative to."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or "\\" in name or "\0" in name or not path.name.strip():
        raise ValueError(f"{name!r} must be a relative path with forward slashes and no '..'")
    return str(path)


def write_atomically(path: Path, text: str) -> None:
    """A reader, or a restart, finds the old file or the new one. Only the owner can read it."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, prefix=".", delete=False) as draft:
        try:
            draft.write(text)
            draft.flush()
            Path(draft.name).replace(path)
        except OSError:
            Path(draft.name).unlink()
            raise


def remove_tree(*folders: Path) -> None:
    """An agent may have left folders that are locked, or nested deeper than `shutil.rmtree` can go."""
    if existing := [folder for folder in folders if folder.exists()]:
        subprocess.run(["chmod", "-R", "u+rwX", "--", *existing], capture_output=True, check=False)
        if (done := subprocess.run(["rm", "-rf", "--", *existing], capture_output=True, check=False)).returncode:
            raise OSError(done.stderr.decode(errors="replace")[:500])
