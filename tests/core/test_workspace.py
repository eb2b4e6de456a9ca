import os
import stat

import pytest

from assay_core.submission import MAX_ARTIFACT_BYTES, MAX_ARTIFACTS
from assay_core.workspace import collect_artifacts


def create(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_paths_are_kept_and_originals_and_caches_are_not(tmp_path):
    create(tmp_path, "inputs/POSCAR", "inputs/INCAR", "a/b/Å 1.txt", "a/__pycache__/m.pyc", ".git/HEAD")
    assert collect_artifacts(tmp_path, ["inputs/POSCAR"], "") == (["inputs/INCAR", "a/b/Å 1.txt"], {})


def test_links_and_fifos_are_listed_but_never_followed(tmp_path):
    create(tmp_path, "outside/secret", "workspace/real")
    workspace = tmp_path / "workspace"
    (workspace / "file").symlink_to(tmp_path / "outside/secret")
    (workspace / "folder").symlink_to(tmp_path / "outside")
    os.mkfifo(workspace / "pipe")
    omitted = {"file": "a symbolic link", "folder": "a symbolic link", "pipe": "not a regular file"}
    assert collect_artifacts(workspace, [], "") == (["real"], omitted)


def test_a_device_is_listed_but_never_opened(tmp_path):
    try:
        os.mknod(tmp_path / "null", stat.S_IFCHR | 0o600, os.makedev(1, 3))
    except PermissionError:
        pytest.skip("only root can make a device")
    assert collect_artifacts(tmp_path, [], "") == ([], {"null": "not a regular file"})


def test_names_that_cannot_travel_are_listed_as_valid_text(tmp_path):
    create(tmp_path, "a\nb", 'a"b', "a\\b", os.fsdecode(b"a\xff/b"))
    artifacts, omitted = collect_artifacts(tmp_path, [], "")
    assert (artifacts, set(omitted)) == ([], {"a\nb", 'a"b', "a\\b", "a\\xff"})


def test_a_file_is_sent_up_to_the_size_limit(tmp_path):
    create(tmp_path, "fits", "large")
    os.truncate(tmp_path / "fits", MAX_ARTIFACT_BYTES)
    os.truncate(tmp_path / "large", MAX_ARTIFACT_BYTES + 1)
    assert collect_artifacts(tmp_path, [], "") == (["fits"], {"large": "larger than 25 MiB"})


def test_files_named_in_the_prompt_come_first(tmp_path):
    create(tmp_path, "z/z/result.json", "z/POSCAR", "result", *(f"frame{n}" for n in range(MAX_ARTIFACTS)))
    artifacts, omitted = collect_artifacts(tmp_path, [], "Write `z/POSCAR` and result.json.")
    assert artifacts[:3] == ["z/POSCAR", "z/z/result.json", "frame0"]
    assert (len(artifacts), len(omitted)) == (MAX_ARTIFACTS, 3)
