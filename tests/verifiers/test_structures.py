"""Expected values are textbook geometry, and the files are written here without pymatgen."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.structures import box, cartesian_cif, cif, fcc, poscar, shifted


def silicon(shift=0.0):
    vectors = [(0, 2.715, 2.715), (2.715, 0, 2.715), (2.715, 2.715, 0)]
    return poscar(vectors, Si=[(shift,) * 3, (shift + 0.25,) * 3])


FILES = {
    "Si.vasp": silicon(),
    "salt.cif": cif(["Na1+ 0 0 0 1", "Cl1- 0.5 0.5 0.5 1"], (5.64, 5.64, 5.64, 90, 90, 90), "F m -3 m"),
    "brass.cif": cif(["Cu 0 0 0 0.5", "Zn 0 0 0 0.5", "O 0.5 0 0 0.25"]),
    "water.xyz": "3\n\nO 0 0 0\nH 0.96 0 0\nH 0 0.96 0\n",
    "Po_POSCAR": poscar(box(3), Po=[(0, 0, 0)]),
    "scaled.vasp": poscar(box(3), Po=[(0, 0, 0), (0, 0, 1)]).replace("\n1\n", "\n1 1 2\n").replace("Direct", "Cart"),
    # O-Ti-O, lying across the top of its cell.
    "slab.vasp": poscar(box(3, 20), O=[(0, 0, 0.95), (0, 0, 0.05)], Ti=[(0.5, 0.5, 0), (0, 0.5, 0.999)]),
    "tilted.cif": cif(["Cu 0 0 0.2 1", "Cu 0.5 0.5 0.2 1", "O 0 0 0.4 1"], (5, 5, 15, 70, 75, 90)),
    "hcp.cif": cif(["Mg 0.333 0.667 0.25 1"], (3.2, 3.2, 5.2, 90, 90, 120), "P 63/m m c"),
}
SI_SI = {"element_a": "Si", "element_b": "Si", "cutoff_A": 2.5}
NA_CL = {"element_a": "Na", "element_b": "Cl", "cutoff_A": 3}


@pytest.mark.parametrize(
    ("verify", "name", "keys", "value"),
    [
        ("atom_count", "salt.cif", {}, 8),
        ("atom_count", "salt.cif", {"element": "Cl"}, 4),
        ("atom_count", "salt.cif", {"element": "K"}, 0),
        ("atom_count", "brass.cif", {"element": "Zn"}, 0.5),
        ("atom_count", "hcp.cif", {}, 2),
        ("stoichiometry_ratio", "water.xyz", {"element_a": "H", "element_b": "O"}, 2),
        ("cell_param", "Si.vasp", {}, 60),
        ("cell_param", "hcp.cif", {"param": "gamma"}, 120),
        ("cell_param", "salt.cif", {"param": "a"}, 5.64),
        ("cell_param", "scaled.vasp", {"param": "c"}, 6),
        ("bond_length", "scaled.vasp", {"element_a": "Po", "element_b": "Po"}, 2),
        ("bond_count", "Si.vasp", SI_SI, 4),
        ("bond_count", "salt.cif", NA_CL, 24),
        ("bond_count", "salt.cif", NA_CL | {"cutoff_A": 2.82}, 0),
        ("bond_count", "Po_POSCAR", {"element_a": "Po", "element_b": "Po", "cutoff_A": 3.1}, 3),
        ("bond_count", "brass.cif", {"element_a": "Cu", "element_b": "O", "cutoff_A": 2.1}, 0.25),
        ("bond_length", "Si.vasp", SI_SI | {"tolerance": 1e-6}, 5.43 * math.sqrt(3) / 4),
        ("bond_length", "salt.cif", NA_CL, 2.82),
        ("bond_angle", "Si.vasp", {"triplet": ["Si"] * 3, "tolerance_deg": 1e-4}, 109.4712),
        ("bond_angle", "water.xyz", {"triplet": ["H", "O", "H"], "tolerance_deg": 0}, 90),
        # An octahedron has twelve right angles and three straight ones.
        ("bond_angle", "salt.cif", {"triplet": ["Cl", "Na", "Cl"], "tolerance_deg": 0}, 108),
        ("coordination", "salt.cif", {"center_element": "Na", "cutoff_A": 3}, 6),
        ("coordination", "Po_POSCAR", {"center_element": "Po", "cutoff_A": 6}, 6 + 12 + 8 + 6),
        ("coordination", "water.xyz", {"center_element": "O"}, 2),
        ("layer_count", "slab.vasp", {}, 3),
        ("layer_count", "slab.vasp", {"element": "O"}, 2),
        ("layer_count", "tilted.cif", {}, 2),
        ("space_group", "Si.vasp", {}, 227),
        ("space_group", "salt.cif", {}, 225),
        ("count", "*.cif", {}, 4),
    ],
)
def test_measurements(grade, verify, name, keys, value):
    for expected, passed in ((value, True), (value + 1, False)):
        reference = {"filename": name, "expected": expected} | keys
        assert grade(f"struct_file_{verify}", reference, files=FILES).passed is passed


@pytest.mark.parametrize(
    ("verify", "name", "right", "wrong"),
    [
        ("formula", "salt.cif", {"formula": "Cl2Na2"}, {"formula": "NaCl2"}),
        ("formula", "brass.cif", {"formula": "(CuZn)2O"}, {"formula": "CuZnO"}),
        ("surface_termination", "slab.vasp", {"element": "O", "side": "both"}, {"element": "Ti"}),
        ("surface_termination", "tilted.cif", {"element": "O"}, {"element": "O", "side": "both"}),
        ("min_interatomic_distance", "water.xyz", {"min_distance_A": 0.96}, {"min_distance_A": 0.961}),
        ("min_interatomic_distance", "slab.vasp", {"min_distance_A": 1.5}, {"min_distance_A": 1.6}),
        ("all_occupancy_one", "salt.cif", {}, {"filename": "*.cif"}),
        ("integer_stoichiometry", "salt.cif", {}, {"filename": "*.cif"}),
        ("parsable", "*", {}, {"filename": "*.pdb"}),
        ("cell_param", "salt.cif", {"expected": 90}, {"filename": "water.xyz", "expected": 90}),
        ("bond_length", "salt.cif", NA_CL | {"min": 0}, SI_SI | {"min": 0}),
        ("bond_angle", "Si.vasp", {"triplet": ["Si"] * 3, "min": 0}, {"triplet": ["H", "O", "H"], "min": 0}),
        ("coordination", "Si.vasp", {"center_element": "Si", "min": 0}, {"center_element": "O", "min": 0}),
        ("stoichiometry_ratio", "salt.cif", NA_CL | {"min": 0}, SI_SI | {"min": 0}),
    ],
)
def test_properties(grade, verify, name, right, wrong):
    assert grade(f"struct_file_{verify}", {"filename": name} | right, files=FILES).passed is True
    assert grade(f"struct_file_{verify}", {"filename": name} | wrong, files=FILES).passed is False


@given(st.floats(-3, 3))
def test_bonds_do_not_depend_on_the_origin(grade, shift):
    reference = {"filename": "POSCAR", "expected_count": 4} | SI_SI
    assert grade("struct_file_bond_count", reference, files={"POSCAR": silicon(shift)}).passed


def test_replicas_must_differ_by_more_than_a_shift(grade):
    def chain(*elements):
        return cif([f"{element} {index / 4} 0 0 1" for index, element in enumerate(elements)], (10, 3, 3, 90, 90, 90))

    files = {"a.cif": chain("Cu", "Cu", "Au", "Au"), "b.cif": chain("Cu", "Au", "Cu", "Au")}
    assert grade("struct_file_replicas_distinct", "*.cif", files=files).passed is True
    for copy in (files["a.cif"], chain("Au", "Cu", "Cu", "Au")):
        assert grade("struct_file_replicas_distinct", "*.cif", files=files | {"d/c.cif": copy}).passed is False


def test_replicas_of_a_molecule(grade):
    files = {"a.xyz": FILES["water.xyz"], "b.xyz": "3\n\nH 1 1 1.96\nO 1 1 1\nH 1 1 0.04\n"}
    assert grade("struct_file_replicas_distinct", "*.xyz", files=files).passed is True
    files["c.xyz"] = "3\n\nH 1 1 1.96\nO 1 1 1\nH 1 0.04 1\n"
    assert grade("struct_file_replicas_distinct", "*.xyz", files=files).passed is False


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("model", FILES["Si.vasp"]),
        ("POSCAR", FILES["Si.vasp"].replace("title", "")),
        ("POSCAR", FILES["Si.vasp"].replace("title", "8")),
        ("POSCAR", "\ufeff\n" + FILES["Si.vasp"].replace("Si", "Si_GW/1a2b ! potential").replace("\n", "\r\n\r\n")),
        ("POSCAR", FILES["Si.vasp"].replace("Si\n", "").replace("title", "Si2 bulk")),
        ("model", cif(["SI 0 0 0 ?", "Si4+ 0.5 0.5 0.5(1) 1.0"])),
        ("model", "2\n\nSi 0 0 0\n14 2D0 0 0"),
        ("a.xyz", "2\nProperties=species:S:1:pos:R:3:Z:I:1\nSi 0 0 0 14\nX 2 0 0 14"),
        ("a.cif", cif(["Si 0.1 0.2 0.3 1"], group="P -1").upper()),
        ("a.cif", cif(["Si 0.1 0.2 0.3 1"], group="P -1").replace("_cell_", "_cell.").replace("site_", "site.")),
        (
            "a.cif",
            cif(["Si 0.1 0.2 0.3 1"], group="?") + "loop_\n_space_group_symop_operation_xyz\nx,y,z\n'-X, -Y, 1/2-Z'",
        ),
        ("POSCAR", FILES["Si.vasp"].replace("0.25", "2.5D-1").replace(" ", "\t")),
        (
            "a.json",
            json.dumps({"sites": [{"species": [{"element": "Si", "occu": 1}], "xyz": [x, 0, 0]} for x in (0, 2)]}),
        ),
        ("a.xsf", "CRYSTAL\nPRIMVEC\n4 0 0\n0 4 0\n0 0 4\nPRIMCOORD\n2 1\n14 0 0 0\n14 2 2 2\n"),
        ("a.cssr", "4 4 4\n90 90 90 SPGR = 1 P 1 OPT = 1\n2 0\n0 Si\n1 Si 0.0 0.0 0.0\n2 Si 0.5 0.5 0.5\n"),
    ],
)
def test_ways_to_write_two_silicon_atoms(grade, name, text):
    assert grade("struct_file_parsable", name, files={name: text}).reason == f"{name}: it reads as Si2"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("POSCAR", FILES["Si.vasp"].replace("Si\n", ""), "does not say which elements"),
        ("POSCAR", FILES["Si.vasp"].replace("Si\n", "Xx\n"), "'Xx' names no element"),
        ("POSCAR", FILES["Si.vasp"].replace("\n2\n", "\n999999999999\n"), "announces 999999999999 atoms"),
        ("POSCAR", silicon(math.nan), "not finite"),
        ("POSCAR", poscar(box(3, 1e-9), H=[(0, 0, 0)]), "flat"),
        ("a.cif", cif(["Foo 0 0 0 1"]), "'Foo' names no element"),
        ("a.cif", cif(["Si 0 0 0 1", "Si 1 0 0 1"]), "atoms overlap"),
        ("a.cif", cif(["Si 0 0 0 1"], group="Q 9"), "group 'Q 9' is unknown"),
        ("a.cif", FILES["Si.vasp"], "no CIF block"),
        ("a.xyz", "3\n\nO 0 0 0\n", "announces 3 atoms"),
        ("a.json", "[]", "not a valid pymatgen JSON"),
    ],
)
def test_a_bad_structure_fails_with_its_cause(grade, name, text, cause):
    verdict = grade("struct_file_parsable", name, files={name: text})
    assert verdict.passed is False
    assert cause in verdict.reason


@given(st.sampled_from(sorted(FILES)), st.integers(0, 300), st.integers(0, 20), st.text("0-.e \nX'", max_size=3))
def test_a_damaged_file_gets_a_verdict(grade, name, start, length, noise):
    files = {name: FILES[name][:start] + noise + FILES[name][start + length :]}
    reference = {"filename": name, "min_distance_A": 0.5}
    assert grade("struct_file_min_interatomic_distance", reference, files=files).passed is not None


def test_an_impossibly_dense_cell_is_refused(grade):
    reference = {"filename": "POSCAR", "center_element": "H", "expected": 1, "cutoff_A": 10}
    verdict = grade("struct_file_coordination", reference, files={"POSCAR": poscar(box(0.02), H=[(0, 0, 0)])})
    assert verdict.passed is False
    assert "too densely" in verdict.reason


def test_ten_thousand_atoms(grade):
    files = {"big.cif": cartesian_cif(fcc(14), (50.4,) * 3)}
    checks = {
        "bond_count": {"element_a": "Cu", "element_b": "Cu", "cutoff_A": 3, "expected_count": 6 * 10_976},
        "coordination": {"center_element": "Cu", "cutoff_A": 3, "expected": 12},
        # A cuboctahedron has 24 angles of 60°, 12 of 90°, 24 of 120° and 6 of 180°.
        "bond_angle": {"triplet": ["Cu"] * 3, "expected_deg": 6480 / 66, "tolerance_deg": 1e-6},
        "min_interatomic_distance": {"min_distance_A": 2.54},
        "layer_count": {"expected": 28},
    }
    assert all(grade(f"struct_file_{verify}", keys, files=files).passed for verify, keys in checks.items())


@pytest.mark.parametrize(
    ("missing", "group"),
    [
        ([], 225),
        # One vacancy keeps the cube's point group and loses the centring. Two along a cube edge make it tetragonal.
        ([0], 221),
        ([0, 4], 123),
        ([0, 1, 6, 43, 400], 1),
    ],
)
def test_the_space_group_of_a_supercell_with_vacancies(grade, missing, group):
    files = {"a.cif": cartesian_cif([atom for n, atom in enumerate(fcc(6)) if n not in missing], (21.6,) * 3)}
    assert grade("struct_file_space_group", {"expected": group}, files=files).passed is True


def test_large_replicas_that_differ_by_one_vacancy(grade):
    def distinct(*replicas):
        files = {f"{n}.cif": cartesian_cif(atoms, (21.6,) * 3) for n, atoms in enumerate(replicas)}
        return grade("struct_file_replicas_distinct", "*.cif", files=files).passed

    host = fcc(6)
    adjacent, apart = host[2:], host[1:4] + host[5:]
    assert distinct(adjacent, apart) is True
    assert distinct(adjacent, shifted([(kind, z, x, y) for kind, x, y, z in adjacent[::-1]], 5, 6, 7)) is False
