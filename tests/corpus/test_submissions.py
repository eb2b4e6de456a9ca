"""Work written here for real questions: right, and then wrong in one small way."""

import dataclasses
import json
import math

import pytest

from assay_core.submission import ToolCall, Usage
from bench_server.frozen import JUDGE
from bench_server.grading.verifiers.registry import build_verifier
from tests.support.structures import FCC, cartesian_cif, cif, poscar


@pytest.fixture
def failed(bank, submit):
    """The criteria that need no judge and are not passed. By default the route is short and cheap."""

    def failed(question_id, answer, files, **spent):
        calls = [ToolCall(tool_name="bash", args={"command": command}) for command in ("ls", "python solve.py")]
        route = {"tool_calls": calls, "num_turns": 3, "usage": Usage(total_tokens=5000), "duration_ms": 60_000}
        submission = dataclasses.replace(submit(answer, files), **route | spent)
        question = bank.questions[question_id].question
        return [
            criterion.id
            for criterion in question.scoring_checklist
            if criterion.verify != JUDGE
            and not build_verifier(criterion, question.reference_for(criterion)).check(submission).passed
        ]

    return failed


def boron_nitride(c=6.661):
    return cif(["B 0.3333 0.6667 0.25 1", "N 0.3333 0.6667 0.75 1"], (2.504, 2.504, c, 90, 90, 120), "P 63/m m c")


def monolayer(metal="Mo"):
    sulphur = [(1 / 3, 2 / 3, 0.5 + side * 1.565 / 23) for side in (1, -1)]
    return poscar([(3.16, 0, 0), (-1.58, 2.7366, 0), (0, 0, 23)], **{metal: [(0, 0, 0.5)]}, S=sulphur)


def ceria(planes="O Ce O O Ce O O Ce O"):
    """Planes of (111) are 0.78 Å apart within a trilayer, and twice that between two."""
    sites = [f"{kind} {n / 3} {2 * n / 3} {0.2 + (n + n // 3) * 0.026} 1" for n, kind in enumerate(planes.split())]
    return cif(sites, (3.826, 3.826, 30, 90, 90, 120))


def zinc_sulphide(planes=6):
    corners = [(0, 0), (0, 1.91), (1.91, 1.91), (1.91, 0)]
    atoms = [
        ("S" if n % 2 else "Zn", corners[n % 4][0] + x, corners[n % 4][1] + y, 8 + 1.35 * n)
        for n in range(planes)
        for x in (0, 3.82)
        for y in (0, 3.82)
    ]
    return cartesian_cif(atoms, (7.64, 7.64, 24))


def passivated_silicon(bond=1.48):
    """Six layers of Si(100) with a dimer on each face, and a hydrogen 20° off the normal on each dimer atom."""
    inner = [(0, 1.92, 1.15), (1.92, 1.92, 2.51), (1.92, 0, 3.87), (0, 0, 5.22)]
    silicon, hydrogen = [(x + dx, y, z) for x, y, z in inner for dx in (0, 3.84)], []
    for y, z, up in ((0, 0, -1), (1.92, 6.37, 1)):
        for x, outward in ((0.72, -1), (3.12, 1)):
            silicon.append((x, y, z))
            hydrogen.append((x + outward * bond * 0.342, y, z + up * bond * 0.94))
    fractions = [[(x / 7.68, y / 3.84, z / 25) for x, y, z in atoms] for atoms in (silicon, hydrogen)]
    return poscar([(7.68, 0, 0), (0, 3.84, 0), (0, 0, 25)], Si=fractions[0], H=fractions[1])


def phenol(hydroxyl=(3.08, 0.9)):
    def ring(kind, radius, steps):
        return [(kind, radius * math.cos(n * math.pi / 3), radius * math.sin(n * math.pi / 3)) for n in steps]

    atoms = [*ring("C", 1.39, range(6)), *ring("H", 2.48, range(1, 6)), ("O", 2.75, 0), ("H", *hydroxyl)]
    return "13\n\n" + "".join(f"{kind} {x:.4f} {y:.4f} 0\n" for kind, x, y in atoms)


def alumina():
    """Spinel, with the vacancies spread over its octahedral sites."""
    tetrahedral = [f"Al {x + d} {y + d} {z + d} 1" for x, y, z in FCC for d in (0, 0.25)]
    signs = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]

    def around(kind, centre, arm, share):
        return [
            f"{kind} {x + centre + arm * a} {y + centre + arm * b} {z + centre + arm * c} {share}"
            for x, y, z in FCC
            for a, b, c in signs
        ]

    sites = tetrahedral + around("Al", 0.5, 0.125, 0.8333) + around("O", 0, -0.13, 1) + around("O", 0.25, 0.13, 1)
    return cif(sites, (7.91, 7.91, 7.91, 90, 90, 90))


REPLICAS = {
    "DAN-2": {"K": 1, "H": 14, "C": 6, "N": 5, "O": 9},
    "DAP-4": {"C": 48, "H": 144, "Cl": 24, "N": 24, "O": 96},
    "PAP-H4": {"C": 80, "H": 288, "Cl": 48, "N": 48, "O": 192},
    "PAP-M5": {"Ag": 8, "C": 40, "H": 112, "Cl": 24, "N": 16, "O": 96},
    "TILPEN": {"Fe": 2, "C": 24, "H": 40, "N": 16, "O": 2},
}


def replicas(split=False):
    """The inputs are only on the web, so these have the right contents on a grid."""
    answer, files = "", {}
    for name, counts in REPLICAS.items():
        formula = " ".join(f"{kind}{count}" for kind, count in counts.items())
        answer += f"disorder_{name}.cif → ordered_disorder_{name}.cif\n  chemical_formula: {formula}\n"
        kinds = [kind for kind, count in counts.items() for _ in range(count)]
        sites = [f"{kind} {n % 9 / 9} {n // 9 % 9 / 9} {n // 81 / 9} 1" for n, kind in enumerate(kinds)]
        if split and name == "TILPEN":
            sites[0:1] = ["Fe 0 0 0 0.5", "Fe 0.02 0 0 0.5"]
        files[f"ordered_disorder_{name}.cif"] = cif(sites, (20, 20, 20, 90, 90, 90))
    return answer, files


def one_file(question_id, name, right, wrong, criterion, answer="Done."):
    return question_id, (answer, {name: right}), (answer, {name: wrong}), criterion


def slip(question_id, answer, files, right, wrong, criterion):
    slipped = {name: text.replace(right, wrong) for name, text in files.items()}
    return question_id, (answer, files), (answer.replace(right, wrong), slipped), criterion


EOS = "晶格常数为4.05Å，体模量B0=76.2GPa"
INCAR = "ENCUT = 600\nISMEAR = 1\nSIGMA = 0.05\nEDIFF = 1E-6\nIBRION = 2\nNSW = 100\nISIF = 3\n"
HUBBARD = "ENCUT = 550\nISPIN = 2\nLDAU = .TRUE.\nLDAUTYPE = 2\nLDAUL = 2 -1\nLDAUU = 6.2 0\n"
CONDUCTIVITY = {"diffusivity_cm2_s": 2.9e-7, "conductivity_mS_cm": 13.5}
CONDUCTIVITY |= {"r_squared_fit": 0.999, "fit_slope_angstrom2_ps": 0.0174}
VOLUMES = {"candidate_count": 20, "volume_per_atom_list": [12.204], "average_volume_per_atom": 12.204, "unit": "A^3"}
GAP = {"magnetic_ordering": "Antiferromagnetic", "fundamental_band_gap_ev": 4.1, "rmse_vs_experiment_ev": 0.2}
GAP |= {"computational_method_summary": "Relaxed with PBE, then one shot of HSE06"}
CASES = [
    one_file(
        "SC_struct_build_002_20260507v2", "hbn.cif", boron_nitride(), boron_nitride(6.7), "cell_c", "P6₃/mmc (194)"
    ),
    one_file("SC_struct_004_20260616", "MoS2_monolayer_POSCAR", monolayer(), monolayer("W"), "stoichiometry_formula"),
    one_file(
        "SC_struct_009_20260508", "ceo2_111_trilayer.cif", ceria(), ceria("O Ce O O Ce O O O Ce"), "o_termination"
    ),
    one_file("CR_SC_ZnS001_20260411", "ZnS_001_slab.cif", zinc_sulphide(), zinc_sulphide(4), "slab_layer_count"),
    one_file(
        "SC_struct_SiH_20260616",
        "Si100_H_passivated_POSCAR",
        passivated_silicon(),
        passivated_silicon(1.3),
        "si_h_bond_length_A",
    ),
    one_file(
        "SC_struct_build_003_20260507v2",
        "phenol.xyz",
        phenol(),
        phenol((3, 0.6)),
        "min_distance",
        "Phenol has 13 atoms.",
    ),
    ("SC_struct_005_20260508", replicas(), replicas(split=True), "ordered_files_occupancy_one"),
    slip("SC_struct_005_20260508", *replicas(), "K1 H14", "K1 H13.98", "sc005_disorder_formulas"),
    slip(
        "SC_struct_008_20260507",
        '<eval_results>{"max_force_ev_per_ang": 0.03}</eval_results>',
        {"gamma_alumina.cif": alumina()},
        ": 0.03",
        ": 0.13",
        "max_force_eV_A",
    ),
    slip("WO_mech_001_20260502", EOS, {}, "76.2", "176.2", "b0_GPa"),
    slip("EC_spec_partial_001_20260428", "", {"INCAR": INCAR}, "600", "520", "encut_from_spec"),
    slip("IG_vasp_dftu_001_20260508", "", {"INCAR_dftu": HUBBARD}, "TYPE = 2", "TYPE = 1", "must_ldautype"),
    slip(
        "MCH_battery_001_20250601",
        "",
        {"conductivity_results.json": json.dumps(CONDUCTIVITY)},
        "2.9e-07",
        "NaN",
        "answer_json_numeric",
    ),
    slip(
        "WO_compopt_001_20260508",
        "",
        {"candidates.csv": "rank,Cr,Co,Ni,Fe,predicted_hardness_HV\n1,40,30,15,15,410\n2,35,35,15,15,395\n"},
        "410",
        "4.1",
        "hardness_range",
    ),
    slip(
        "BP_struct_006_20260615v3",
        "",
        {
            "li20_volume_stats.json": json.dumps(VOLUMES),
            "li20_retrieval_report.md": "The average volume per atom of 20 lithium compounds.",
        },
        ": 20,",
        ": 19,",
        "stats_required_tokens",
    ),
    slip(
        "E2E_bandgap_001_20260601",
        "",
        {"results.json": json.dumps(GAP, indent=1), "workflow_log.txt": "Relaxed."},
        "4.1",
        "3.1",
        "text_band_gap_range",
    ),
    ("EC_filename_case_001_20260615v2", ("", {"POSCAR": "Si"}), ("", {"poscar": "Si"}), "output_artifact"),
    (
        "WO_direct_exact_filename_002_20260412",
        ("", {"summary.md": "Done."}),
        ("", {"out/summary.md": "Done."}),
        "summary_md",
    ),
]


@pytest.mark.parametrize(("question_id", "right", "wrong", "criterion"), CASES, ids=[f"{c[0]}-{c[3]}" for c in CASES])
def test_right_work_passes_and_a_slip_fails_its_criterion(failed, question_id, right, wrong, criterion):
    assert failed(question_id, *right) == []
    assert failed(question_id, *wrong) == [criterion]


@pytest.mark.parametrize(
    ("spent", "criterion"),
    [
        ({"num_turns": 19}, "turn_budget"),
        ({"usage": Usage(total_tokens=8001)}, "token_budget_total"),
        ({"duration_ms": 7_200_001}, "duration_budget"),
        ({"tool_calls": [ToolCall(tool_name="bash", args={"command": "ls"})] * 2}, "no_retries"),
    ],
)
def test_a_wasteful_route_fails_its_criterion(failed, spent, criterion):
    assert failed("WO_mech_001_20260502", EOS, {}, **spent) == [criterion]


def test_the_hull_question_wants_an_energy_that_its_data_contradict(corpus, failed):
    question_id = "SIM_convex_hull_001_20260601"
    rows = (corpus / "mat-bench" / question_id / "formation_energies_fe_o.csv").read_text().splitlines()[1:]
    energies = {compound: float(energy) for compound, energy in (row.split(",") for row in rows)}
    # By the lever rule: 5/6 of FeO2's atoms go to Fe2O3 and the rest to O2; 2/3 of Fe2O's go to FeO and the rest to Fe.
    above = {"FeO2": energies["FeO2"] - energies["Fe2O3"] * 5 / 6, "Fe2O": energies["Fe2O"] - energies["FeO"] * 2 / 3}
    assert above["FeO2"] == pytest.approx(0.157, abs=1e-3)

    def results(above):
        table = [{"compound": c, "energy_above_hull_meV_per_atom": 1000 * above.get(c, 0)} for c in energies]
        return {"convex_hull_results.json": json.dumps(table)}

    assert failed(question_id, "", results(above)) == ["numeric_range_metastability"]
    assert failed(question_id, "", results(above | {"FeO2": 0.085})) == []
