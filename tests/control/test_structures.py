import asyncio
import math
import subprocess
import sys
from collections import Counter

import psutil
import pytest

from assay_core.errors import InvalidInput
from assay_core.structures.reading import parse_structure
from control_plane.records import structure_worker, structures
from control_plane.records.structures import Structures
from tests.support.structures import FCC, box, cif, poscar

SALT = cif(["Na 0 0 0 1", "Cl 0.5 0.5 0.5 1"], (5.64, 5.64, 5.64, 90, 90, 90), "F m -3 m")
COPPER = poscar(box(3.6), Cu=FCC)
WATER = "3\n\nO 0 0 0\nH 0.757 0.586 0\nH -0.757 0.586 0\n"


def described(name, text):
    return structure_worker.describe(parse_structure(name, text))


def drawn(view):
    return Counter("/".join(view.occupancies[atom[3]]) for atom in view.atoms)


def bond_lengths(view):
    return Counter(round(math.dist(view.atoms[i][:3], view.atoms[j][:3]), 2) for i, j in view.bonds)


def readers():
    found = psutil.Process().children()
    return [child for child in found if child.status() != "zombie" and structure_worker.__name__ in child.cmdline()]


@pytest.fixture
async def service():
    service = Structures()
    yield service
    await service.close()
    assert not readers()


def test_rock_salt_is_a_grid_of_27_atoms_and_54_bonds():
    view = described("salt.cif", SALT)
    assert (view.formula, view.reduced_formula, view.atom_count) == ("Na4Cl4", "NaCl", 8)
    assert view.cell.volume == pytest.approx(179.406, abs=1e-3)
    assert drawn(view) == {"Na": 14, "Cl": 13}
    assert bond_lengths(view) == {2.82: 54}
    assert not view.half_bonds and not view.notes
    # Jmol's colours and Cordero's radii.
    assert [(e.colour, e.radius) for e in view.elements] == [("#ab5cf2", 1.66), ("#1ff01f", 1.02)]


def test_a_metal_has_bonds_to_its_nearest_neighbours():
    # Each of 6 face centres has 4 corners, and the centres form an octahedron with 12 edges.
    assert bond_lengths(described("POSCAR", COPPER)) == {2.55: 36}


def test_a_hexagonal_cell():
    text = poscar([(3.21, 0, 0), (-1.605, 2.779942, 0), (0, 0, 5.21)], Mg=[(1 / 3, 2 / 3, 0.25), (2 / 3, 1 / 3, 0.75)])
    cell = described("POSCAR", text).cell
    assert [*cell.lengths, *cell.angles, cell.volume] == pytest.approx(
        [3.21, 3.21, 5.21, 90, 90, 120, 46.492], abs=1e-3
    )


def test_a_molecule_has_no_cell_and_its_formula_is_not_reduced():
    water = described("water.xyz", WATER)
    assert (water.formula, water.cell, bond_lengths(water)) == ("H2O", None, {0.96: 2})
    assert described("ethyne.xyz", "4\n\nH -1.66 0 0\nC -0.6 0 0\nC 0.6 0 0\nH 1.66 0 0").reduced_formula == "C2H2"


def test_a_bond_through_a_face_is_drawn_as_two_halves():
    view = described("POSCAR", poscar(box(10), N=[(0.055, 0.5, 0.5), (0.945, 0.5, 0.5)]))
    assert (view.bonds, view.half_bonds) == ([], [(0, (0, 5, 5)), (1, (10, 5, 5))])


def test_partial_occupancy_is_counted_and_noted():
    view = described("alloy.cif", cif(["Fe 0.5 0.5 0.5 0.5", "Ni 0.5 0.5 0.5 0.25", "O 0 0.5 0.5 1"]))
    assert (view.formula, view.atom_count, view.site_count) == ("Fe0.5Ni0.25O", 1.75, 2)
    assert view.occupancies == [{"Fe": 0.5, "Ni": 0.25}, {"O": 1}]
    assert "1 of 2" in view.notes[0]


@pytest.mark.parametrize(
    ("limit", "value", "atoms", "note"),
    [
        ("MAX_ATOMS_DRAWN", 5, 5, "Only the 5 sites nearest the centre are drawn, of 8."),
        ("MAX_ATOMS_DRAWN", 20, 8, "Atoms on the faces of the cell are drawn only once."),
        ("MAX_BONDS_DRAWN", 10, 27, "No bonds are drawn: it has more than 10."),
    ],
)
def test_what_is_left_out_is_noted_and_still_counted(monkeypatch, limit, value, atoms, note):
    monkeypatch.setattr(structure_worker, limit, value)
    view = described("salt.cif", SALT)
    assert (len(view.atoms), view.notes, view.formula) == (atoms, [note], "Na4Cl4")


def test_overlapping_atoms_are_shown_without_bonds():
    view = described("twice.xyz", "2\n\nH 0 0 0\nH 0 0 0")
    assert (len(view.atoms), view.notes) == (2, ["No bonds are drawn: two of its atoms are at the same position."])


def test_the_server_does_not_import_the_heavy_libraries():
    code = "import sys, control_plane.records.structures; print({'numpy', 'pymatgen'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_one_process_reads_good_and_bad_files_and_leaves_when_idle(service, monkeypatch):
    assert not readers()
    views = await asyncio.gather(service.read("a.cif", SALT.encode()), service.read("a.xyz", WATER.encode()))
    assert [view.formula for view in views] == ["Na4Cl4", "H2O"]
    [reader] = readers()
    causes = {
        b"": "is empty",
        b"\xff": "not UTF-8",
        b"2\n\nH 0 0 0": "announces 2 atoms",
        bytes(25 * 2**20 + 1): "25 MiB",
    }
    for content, cause in causes.items():
        with pytest.raises(InvalidInput, match=f"^bad.xyz cannot be shown.*{cause}"):
            await service.read("out/bad.xyz", content)
    monkeypatch.setattr(structures, "IDLE_SECONDS", 0)
    await service.read("a.xyz", WATER.encode())
    assert readers() == [reader]
    while reader.is_running():
        await asyncio.sleep(0.05)


async def test_neither_a_slow_file_nor_a_cancelled_request_spoils_the_next(service, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(InvalidInput, match="took more than 1e-06 s"):
        patch.setattr(structures, "SECONDS_PER_FILE", 1e-6)
        await service.read("a.cif", SALT.encode())
    cancelled = asyncio.create_task(service.read("a.cif", SALT.encode()))
    while not readers():
        await asyncio.sleep(0.01)
    cancelled.cancel()
    assert (await service.read("POSCAR", COPPER.encode())).formula == "Cu4"


def test_a_busy_reader_leaves_when_its_parent_is_killed(tmp_path):
    (tmp_path / "busy.py").write_text(
        "import os, signal, time\n"
        "from assay_core import workers\n"
        "def hang():\n"
        "    os.kill(os.getppid(), signal.SIGKILL)\n"
        "    yield time.sleep(600)\n"
        "workers.serve(hang, 2**30)\n"
    )
    parent = (
        "import asyncio\n"
        "from assay_core import workers\n"
        "async def main():\n"
        "    workers.send(worker := await workers.start('busy', 600))\n"
        "    await workers.receive(worker)\n"
        "asyncio.run(main())\n"
    )
    # The child shares its parent's stderr, so this returns only when both are gone.
    ended = subprocess.run([sys.executable, "-c", parent], env={"PYTHONPATH": tmp_path}, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (-9, b"")
