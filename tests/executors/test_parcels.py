"""Files on their way between machines."""

import pytest

from control_plane.attempt.spec import Ending, Outcome
from control_plane.executors.cluster.homecoming import Homecoming
from control_plane.executors.cluster.parcels import ENTRY_BYTES, Batch, Piece, Unpacker, pack


def test_a_folder_arrives_with_its_links_modes_and_odd_names(tmp_path):
    (source := tmp_path / "here/top").mkdir(parents=True)
    (source / "empty").mkdir()
    (source / "odd\udcff\n").write_text("text")
    (source / "odd\udcff\n").chmod(0o4755)
    (source / "link").symlink_to("/usr")
    unpacker = Unpacker(tmp_path / "there", ["top"])
    (batch,) = pack(source.parent, ["top"])
    unpacker.add(batch.pieces)
    copy = tmp_path / "there/top"
    assert batch.whole and (copy / "empty").is_dir() and str((copy / "link").readlink()) == "/usr"
    assert (copy / "odd\udcff\n").read_text() == "text" and (copy / "odd\udcff\n").stat().st_mode & 0o7777 == 0o755


def test_artifacts_go_whatever_the_limit(tmp_path):
    (tmp_path / "top").mkdir()
    for name in ("artifact", "other"):
        (tmp_path / "top" / name).write_bytes(bytes(10_000))
    (batch,) = pack(tmp_path, ["top"], ["top/artifact"], limit=2 * ENTRY_BYTES)
    assert [piece.path for piece in batch.pieces] == ["top/artifact", "top"] and not batch.whole


def come_home(spec, pieces, artifacts=(), whole=True, meanwhile=lambda: None):
    homecoming = Homecoming(spec)
    homecoming.leave()
    meanwhile()
    homecoming.expect(Outcome(ending=Ending.FINISHED, artifacts=list(artifacts)))
    homecoming.add(Batch(pieces, last=True, whole=whole))


@pytest.mark.parametrize("kind", ["file", "more", "folder", "link"])
@pytest.mark.parametrize(
    "path",
    ["{outside}/file", "workspace/../../../../outside/file", "events.jsonl", "workspace/folder/new", "workspace/file"],
)
def test_nothing_that_comes_back_writes_outside(make_spec, tmp_path, path, kind):
    (outside := tmp_path / "outside").mkdir()
    (outside / "file").write_text("mine")
    links = [
        Piece("workspace/folder", "link", bytes(outside)),
        Piece("workspace/file", "link", bytes(outside / "file")),
    ]
    with pytest.raises((ValueError, FileExistsError)):
        come_home(spec := make_spec(), [*links, Piece(path.format(outside=outside), kind, b"theirs")])
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"file": "mine"}
    assert (spec.folder / "stale").exists()


@pytest.mark.parametrize("artifact", ["link", "../events.jsonl", "absent"])
def test_only_a_file_that_came_can_be_submitted(make_spec, artifact):
    with pytest.raises(ValueError, match="did not come"):
        come_home(make_spec(), [Piece("workspace/link", "link", b"../events.jsonl")], [artifact])


@pytest.mark.parametrize("whole", [True, False])
def test_a_session_keeps_its_uploads_but_not_what_the_agent_deleted(make_spec, whole):
    spec = make_spec(chat=True)
    (workspace := spec.folder / "workspace").mkdir(parents=True)
    (workspace / "old").touch()
    come_home(spec, [Piece("workspace/made", "file")], whole=whole, meanwhile=(workspace / "upload").touch)
    assert {path.name for path in workspace.iterdir()} == {"made", "upload"} | (set() if whole else {"old"})
    assert (spec.folder / "stale").exists() != whole
