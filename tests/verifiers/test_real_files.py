"""The corpus's structure and input files, read in place and held to what its README says of them."""

import pytest

from assay_core.structures.reading import read_structure, read_xyz_frames


@pytest.mark.parametrize(
    ("name", "composition", "sites", "cell", "group"),
    [
        (
            "Li10GeP2S12.cif",
            {"Li": 20.2, "Ge": 2.06, "P": 3.94, "S": 24},
            58,
            {"a": 8.69407, "b": 8.69407, "c": 12.5994},
            137,
        ),
        ("cod_1011130.cif", {"N": 4, "Cl": 4}, 8, {"a": 6.533}, 225),
        ("nosymm.cif", {"C": 60, "H": 96, "O": 8}, 164, {"beta": 98.3}, 14),
        ("POSCAR_vasp4_volume", {"Fe": 4, "P": 4, "O": 16}, 24, {"volume": 300.657}, None),
        ("POSCAR_no_species", {"H": 1, "Zn": 32}, 33, {"a": 7.9}, None),
        ("POSCAR_selective", {"Fe": 16, "S": 32}, 48, {"c": 32.5809}, None),
        ("POSCAR_symbols_natoms_multilines", {"Fe": 35, "Cr": 16, "Ni": 2}, 53, {}, None),
        ("CONTCAR.MD.npt", {"Si": 8}, 8, {"volume": 164.703}, None),
    ],
)
def test_structure_files(corpus, grade, name, composition, sites, cell, group):
    path = corpus / "structures" / name
    atoms = read_structure(name, path)
    assert (atoms.composition.as_dict(), len(atoms)) == (pytest.approx(composition), sites)
    assert {key: getattr(atoms.lattice, key) for key in cell} == pytest.approx(cell, abs=1e-3)
    if group:
        assert grade("struct_file_space_group", {"expected_number": group}, files={name: path}).passed


@pytest.mark.parametrize(("name", "fixed"), [("POSCAR_no_species", 5), ("POSCAR_selective", 24)])
def test_selective_dynamics(corpus, name, fixed):
    flags = read_structure(name, corpus / "structures" / name).site_properties["selective_dynamics"]
    assert sum(not any(free) for free in flags) == fixed


def test_the_last_frame_of_an_extended_xyz_is_graded(corpus):
    path = corpus / "structures" / "xyz_unittest.xyz"
    frames = read_xyz_frames(path.read_text())
    # The last frame's symbols say BC9, and its atomic numbers B5C5.
    assert [frame.composition.formula for frame in frames] == ["B5 C7", "B1 C9", "B5 C5"]
    assert frames[0].volume == pytest.approx(43.889, abs=1e-3)
    assert read_structure(path.name, path) == frames[-1]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("INCAR_pymatgen", {"ENCUT": 500, "EDIFF": 1e-4, "ENCUTFOCK": 0, "LHFCALC": True, "ISPIN": 2}),
        ("INCAR_booleans", dict.fromkeys(["LWAVE", "LCHARG", "LVTOT", "LCORE"], True) | {"POTIM": 0.5}),
        ("INCAR_booleans", dict.fromkeys(["LDIPOL", "LVHAR", "LORBIT", "LTEST"], False)),
        ("INCAR.nohash", {"ENCUT": 200.01, "EDIFF": 1e-4, "EDIFFG": -0.01, "SIGMA": 0.2, "ISMEAR": 1, "NELMDL": 3}),
        ("INCAR.nohash", {"NELM": 60, "IALGO": 18, "ISTART": 0}),
    ],
)
def test_incar_files(corpus, grade, name, settings):
    def passes(key, value):
        rule = {"allowed_values": [value]} if isinstance(value, bool) else {"expected": value, "tolerance": 0}
        files = {name: corpus / "structures" / name}
        return grade("text_file_numeric_range", {"filename": name, "key": key} | rule, files=files).passed

    for key, value in settings.items():
        assert passes(key, value), key
        assert not passes(key, not value if isinstance(value, bool) else value + 1), key


def test_incar_repeats_quotes_and_comments(corpus, grade):
    def reason(name, **rule):
        files = {name: corpus / "structures" / name}
        return grade("text_file_numeric_range", {"filename": name, "min": -6} | rule, files=files).reason

    assert reason("INCAR_pymatgen", key="MAGMOM", component_count_allowed=1).endswith("has 24 components")
    assert reason("INCAR_booleans", key="MAGMOM").endswith("is 0.6, 0.7, 0.8")
    assert reason("INCAR_booleans", key="IALGO").endswith("is missing")


def test_a_band_path_that_returns_to_gamma(corpus, grade):
    path = [[0, 0, 0], [0.5, 0, 0], [0.5, 0.5, 0], [0, 0.5, 0], [0, 0, 0], [0, 0, 0.5]]
    files = {"KPOINTS": corpus / "structures" / "KPOINTS_band"}
    verdict = grade("text_file_kpt_path", {"filename": "KPOINTS", "required_points": path}, files=files)
    assert (verdict.passed, verdict.reason) == (True, "KPOINTS: its 24 k-points hold the required path")
    assert not grade("text_file_kpt_path", {"filename": "KPOINTS", "required_points": path[::-1]}, files=files).passed
