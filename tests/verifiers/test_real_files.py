"""Real questions and files, read in place."""

import json

import pytest
import yaml

from assay_core.question import Question
from bench_server.grading.verifiers.base import Submission
from bench_server.grading.verifiers.registry import UnusableReference, build_verifier
from bench_server.grading.verifiers.structures.reading import read_structure, read_xyz_frames

FAMILIES = ("struct_file_", "text_file_", "artifact_", "answer_json_", "numerical_range", "contains_all")


@pytest.fixture(scope="module")
def rubrics(corpus):
    """The answer, file and structure criteria of each question, with their references."""
    paths = corpus.glob("mat-bench/*/question.yaml")
    questions = [Question.model_validate(yaml.safe_load(path.read_bytes())) for path in paths]
    return {
        question.id: [
            (c, question.reference_for(c)) for c in question.scoring_checklist if c.verify.startswith(FAMILIES)
        ]
        for question in questions
    }


def test_every_criterion_builds_and_only_a_prohibition_passes_on_nothing(rubrics):
    unusable, free = [], []
    for criterion, reference in (pair for rubric in rubrics.values() for pair in rubric):
        try:
            if build_verifier(criterion, reference).check(Submission()).passed is not False:
                free.append(criterion.id)
        except UnusableReference:
            unusable.append(criterion.id)
    assert (len(rubrics), unusable, free) == (21, [], ["no_v2_filename"])


def structure(vectors, species, counts, positions):
    return "\n".join(["title", "1", *vectors, species, counts, "Cartesian", *positions])


HULL = [("FeO", 0), ("Fe3O4", 0), ("Fe2O3", 0), ("FeO2", 85), ("Fe2O", 320)]
BORON_NITRIDE = """data_bn
_cell_length_a 2.504
_cell_length_b 2.504
_cell_length_c 6.661
_cell_angle_alpha 90
_cell_angle_beta 90
_cell_angle_gamma 120
_space_group_IT_number 194
loop_
_atom_site_label
_atom_site_fract_x
_atom_site_fract_y
_atom_site_fract_z
B1 0.3333 0.6667 0.25
N1 0.3333 0.6667 0.75
"""
SUBMISSIONS = [
    ("WO_mech_001_20260502", "晶格常数为4.05Å，体模量B0=76.2GPa", {}, ("76.2", "176.2"), "b0_GPa"),
    (
        "EC_spec_partial_001_20260428",
        "",
        {"INCAR": "ENCUT = 600\nISMEAR = 1\nSIGMA = 0.2\nEDIFF = 1e-5\nIBRION = 2\nNSW = 50\nISIF = 3\n"},
        ("600", "520"),
        "encut_from_spec",
    ),
    (
        "IG_vasp_dftu_001_20260508",
        "",
        {"INCAR_dftu": "ISPIN = 2\nLDAU = .TRUE.\nLDAUTYPE = 2\nLDAUL = 2 -1\nLDAUU = 6.2 0\n"},
        ("TYPE = 2", "TYPE = 1"),
        "must_ldautype",
    ),
    (
        "MCH_battery_001_20250601",
        "",
        {
            "conductivity_results.json": '{"diffusivity_cm2_s": 3e-7, "conductivity_mS_cm": 14,'
            ' "r_squared_fit": 0.999, "fit_slope_angstrom2_ps": 0.018}'
        },
        ("3e-7", "NaN"),
        "answer_json_numeric",
    ),
    (
        "SIM_convex_hull_001_20260601",
        "",
        {
            "convex_hull_results.json": json.dumps(
                [{"compound": c, "energy_above_hull_meV_per_atom": e} for c, e in HULL]
            )
        },
        ("85", "0.085"),
        "numeric_range_metastability",
    ),
    (
        "WO_compopt_001_20260508",
        "",
        {"candidates.csv": "rank,Cr,Co,Ni,Fe,predicted_hardness_HV\n1,40,30,15,15,410\n2,35,35,15,15,395\n"},
        ("410", "4.1"),
        "hardness_range",
    ),
    (
        "BP_struct_006_20260615v3",
        "",
        {
            "li20_volume_stats.json": '{"candidate_count": 20, "volume_per_atom_list": [12.204],'
            ' "average_volume_per_atom": 12.204, "unit": "A^3"}',
            "li20_retrieval_report.md": "The average volume per atom of 20 lithium compounds.",
        },
        (": 20,", ": 19,"),
        "stats_required_tokens",
    ),
    ("SC_struct_build_002_20260507v2", "P6₃/mmc (194)", {"hbn.cif": BORON_NITRIDE}, ("6.661", "6.7"), "cell_c"),
    (
        "SC_struct_004_20260616",
        "",
        {
            "MoS2_monolayer_POSCAR": structure(
                ["3.16 0 0", "-1.58 2.7366 0", "0 0 20"], "Mo S", "1 2", ["0 0 9", "0 1.8244 10.565", "0 1.8244 7.435"]
            )
        },
        ("Mo S", "W S"),
        "stoichiometry_formula",
    ),
    ("WO_direct_exact_filename_002_20260412", "", {"summary.md": "Done"}, ("Done", ""), "summary_md"),
]


@pytest.mark.parametrize(("question", "answer", "files", "slip", "criterion"), SUBMISSIONS, ids=lambda v: str(v)[:20])
def test_right_work_passes_and_a_slip_fails_its_criterion(rubrics, submit, question, answer, files, slip, criterion):
    def failed(submission):
        return [c.id for c, reference in rubrics[question] if not build_verifier(c, reference).check(submission).passed]

    assert failed(submit(answer, files)) == []
    slipped = {name: text.replace(*slip) for name, text in files.items()}
    assert failed(submit(answer.replace(*slip), slipped)) == [criterion]


@pytest.mark.parametrize(
    ("name", "composition", "sites", "cell", "group"),
    [
        ("Li10GeP2S12.cif", {"Li": 20.2, "Ge": 2.06, "P": 3.94, "S": 24}, 58, {"a": 8.69407, "c": 12.5994}, 137),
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


def test_the_last_frame_of_an_extended_xyz_is_graded(corpus):
    path = corpus / "structures" / "xyz_unittest.xyz"
    frames = read_xyz_frames(path.read_text())
    assert sorted(frame.composition.formula for frame in frames) == ["B1 C9", "B5 C5", "B5 C7"]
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
